import { UserError } from '../../base/errors.js';
import { truncate } from '../../base/text.js';
import type { Section } from './kubeconfig/section.js';

/** The entries that a context selects. */
export interface SelectedContext {
  readonly cluster?: Section;
  readonly user?: Section;
  readonly namespace?: string;
}

type EntryKind = 'context' | 'cluster' | 'user';

const MOST_NAMES_SHOWN = 10;

/** Generous, since a cloud's names are long and the user must type them. */
const quoteName = (name: string): string => JSON.stringify(truncate(name, 253));

/** Several kubeconfig documents as one. The first to have a name or a current context wins. */
export class Kubeconfig {
  readonly #documents: readonly Section[];
  readonly #origin: string;

  constructor(documents: readonly Section[], files: readonly string[]) {
    this.#documents = documents;
    this.#origin = `kubeconfig ${files.join(', ')}`;
  }

  /** The named or else the current context. With `hasServer`, it need not lead to a cluster. */
  select(options: { name?: string; hasServer: boolean }): SelectedContext {
    const context = this.#context(options.name);
    if (!context) {
      if (options.hasServer) return {};
      const names = this.#names('context');
      throw new UserError(
        names
          ? `${this.#origin} has no current-context: pass --context with one of ${names}`
          : `${this.#origin} is empty or has no contexts: export it again from your cluster`,
      );
    }
    if (!options.hasServer) context.requiredText('cluster');
    const follow = (kind: EntryKind): Section | undefined => {
      const name = context.text(kind);
      return name === undefined ? undefined : this.#entry(kind, name, context.origin(kind));
    };
    return {
      cluster: follow('cluster'),
      user: follow('user'),
      namespace: context.text('namespace'),
    };
  }

  #context(name?: string): Section | undefined {
    if (name) return this.#entry('context', name, `${this.#origin}: --context`);
    for (const document of this.#documents) {
      const current = document.text('current-context');
      if (current) return this.#entry('context', current, document.origin('current-context'));
    }
    return undefined;
  }

  #entry(kind: EntryKind, name: string, referrer: string): Section {
    const quoted = quoteName(name);
    for (const document of this.#documents) {
      const entries = document.sections(`${kind}s`);
      const [entry, twin] = entries.filter((candidate) => candidate.text('name') === name);
      if (twin) throw twin.error('name', `repeats ${quoted}: rename or remove one of the two`);
      if (entry) return entry.section(kind);
    }
    const names = this.#names(kind);
    throw new UserError(
      `${referrer} names the unknown ${kind} ${quoted}: add it${names && `, or use one of ${names}`}`,
    );
  }

  #names(kind: EntryKind): string {
    const entries = this.#documents.flatMap((document) => document.sections(`${kind}s`));
    const names = [...new Set(entries.flatMap((entry) => entry.text('name') ?? []))];
    const shown = names.slice(0, MOST_NAMES_SHOWN).map(quoteName);
    const hidden = names.length - shown.length;
    return shown.join(', ') + (hidden > 0 ? ` and ${hidden} more` : '');
  }
}
