import { messageOf } from '../../base/errors.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { builtInOwners } from './built-in.js';
import type { ClaimOwner } from './kind.js';
import type { Ownership } from './owner.js';
import { Row } from './row.js';

/**
 * The built-in rows and the users' own. A row that writes only the owner protects its claims: they
 * go to no laxer row, unless a ClaimOwner of that very name takes them or switches the row off.
 */
export class OwnerTable {
  /** Why ClaimOwners were left out, for the log. The CRD's schema refuses most mistakes. */
  readonly problems: string[] = [];
  /** The rows of each name: a replacement, then the built-in row if that protects claims. */
  readonly #rows: Row[][];
  readonly #known = new WeakMap<PersistentVolumeClaim, Ownership | undefined>();

  constructor(claimOwners: readonly ClaimOwner[]) {
    const rows = new Map<string, Row[]>();
    const byName = claimOwners.toSorted((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
    for (const { metadata, spec } of byName) {
      try {
        rows.set(metadata.name, spec.disabled === true ? [] : [new Row(metadata.name, spec)]);
      } catch (error) {
        this.problems.push(`The ClaimOwner ${metadata.name} is ignored: ${messageOf(error)}.`);
      }
    }
    // Replacements keep the place of what they replace, since some built-in rows overlap.
    const added = [...rows].filter(([name]) => !builtInOwners.has(name)).map(([, own]) => own);
    const builtIn = [...builtInOwners].map(([name, spec]) => {
      const own = rows.get(name);
      if (!own) return [new Row(name, spec)];
      return own.length > 0 && spec.writes === 'Owner' ? [...own, new Row(name, spec)] : own;
    });
    this.#rows = [...added, ...builtIn];
  }

  ownershipOf(claim: PersistentVolumeClaim): Ownership | undefined {
    if (!claim.metadata.labels) return undefined;
    if (!this.#known.has(claim)) this.#known.set(claim, this.#search(claim));
    return this.#known.get(claim);
  }

  #search(claim: PersistentVolumeClaim): Ownership | undefined {
    let first: Ownership | undefined;
    for (const [own, builtIn] of this.#rows) {
      const found = own?.ownershipOf(claim) ?? builtIn?.ownershipOf(claim);
      if (found?.writes === 'Owner') return found;
      first ??= found;
    }
    return first;
  }
}
