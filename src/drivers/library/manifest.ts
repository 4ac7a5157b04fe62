import { UserError } from '../../base/errors.js';
import { DocumentError } from '../../kube/yaml/errors.js';
import { readDocuments } from '../../kube/yaml/documents.js';
import { kindOf, type DriverKind } from '../manifests/kinds.js';
import type { ManifestSource } from '../manifests/render.js';
import type { Part } from './intent.js';

const controllerFor: Record<Part, string> = {
  node: 'NodeServiceController',
  controller: 'ControllerServiceController',
  static: 'StaticResourcesController',
  class: 'StorageClassController',
};

/** The kinds in a manifest, which are all that its controller watches. */
export function kindsIn({ name, content }: ManifestSource, part: Part): DriverKind[] {
  const kinds = readDocuments(content, name).map((document) => {
    const kind = kindOf(document);
    if (kind.part === part) return kind;
    const cure = `give a ${kind.resource.kind} to a ${controllerFor[kind.part]}`;
    throw new DocumentError(document.placeOf(['kind']), `does not belong here; ${cure}`);
  });
  if (kinds.length === 0) throw new UserError(`${name} is empty; give it at least one object`);
  return [...new Set(kinds)];
}
