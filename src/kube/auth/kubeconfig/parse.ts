import {
  isMap,
  isNode,
  isScalar,
  LineCounter,
  parseAllDocuments,
  visit,
  type Document,
} from 'yaml';
import { UserError } from '../../../base/errors.js';
import type { FieldPath } from '../../yaml/errors.js';
import { Section } from './section.js';

/** The parser looks for each alias's anchor from the top of the document. */
const MOST_ALIASES = 1000;

/** The documents of a kubeconfig in YAML or JSON, without the empty ones. */
export function parseKubeconfig(text: string, file: string): Section[] {
  const lineCounter = new LineCounter();
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  const options = {
    lineCounter,
    merge: true,
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: 'error',
  } as const;
  const broken = (offset: number, cause: string): UserError =>
    new UserError(
      `kubeconfig ${file}, line ${lineAt(offset)}: not valid YAML or JSON (${cause}): ` +
        'look for stray text, tabs or unclosed quotes, or export the file again',
    );

  return parseAllDocuments(text.replace(/\r\n?/g, '\n'), options).flatMap((document) => {
    const [error] = document.errors;
    // The parser's messages can quote a token, so only its code is shown.
    if (error) throw broken(error.pos[0], error.code.toLowerCase().replaceAll('_', ' '));
    limitAliases(document, broken);
    let value: unknown;
    try {
      value = document.toJS();
      // Throws for an alias inside its own anchor.
      JSON.stringify(value);
    } catch {
      throw broken(document.range[0], 'an alias in this document is unknown or expands too far');
    }
    if (value === null) return [];
    dropOverriddenKeys(document);

    const section = new Section(value, {
      file,
      lineOf: (path) => lineAt(offsetOf(document, path)),
      spellingOf(path) {
        const node = document.getIn(path, true);
        return isScalar(node) ? node.source : undefined;
      },
    });
    if ((section.text('kind') ?? 'Config') !== 'Config') {
      throw section.error(
        'kind',
        'is not Config: correct it, or check that this file is a kubeconfig',
      );
    }
    return [section];
  });
}

function limitAliases(
  document: Document.Parsed,
  broken: (offset: number, cause: string) => Error,
): void {
  let aliases = 0;
  visit(document, {
    Alias(_, { range }) {
      if (++aliases > MOST_ALIASES) throw broken(range?.[0] ?? 0, `over ${MOST_ALIASES} aliases`);
    },
  });
}

/** As with kubectl, the last of a repeated key counts. Lines and spellings must be that one's. */
function dropOverriddenKeys(document: Document.Parsed): void {
  visit(document, {
    Map(_, map) {
      const byKey = new Map(map.items.map((it) => [isScalar(it.key) ? it.key.value : it.key, it]));
      map.items = [...byKey.values()];
    },
  });
}

function offsetOf(document: Document.Parsed, path: FieldPath): number {
  if (path.length === 0) return document.contents?.range[0] ?? 0;
  const parentPath = path.slice(0, -1);
  const parent = document.getIn(parentPath, true);
  const node = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && key.value === path.at(-1))?.key
    : document.getIn(path, true);
  return isNode(node) && node.range ? node.range[0] : offsetOf(document, parentPath);
}
