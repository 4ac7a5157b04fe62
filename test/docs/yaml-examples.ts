import { documentationFiles, nodesOf, read } from './markdown.js';

/** A page's `yaml` blocks, and the here-documents that its shell blocks give to `-f -`. */
export async function examplesIn(page, text) {
  const blocks = (await nodesOf(text)).filter(({ type }) => type === 'code');
  return blocks.flatMap(({ lang, value, position }) => {
    const place = `${page}:${position.start.line}`;
    if (/^ya?ml$/i.test(lang ?? '')) return [{ place, text: value }];
    const hereDocuments = value.matchAll(/(?:-f|--values) -.*<<-? ?['"]?(\w+).*\n([^]*?)^\1$/gm);
    const found = [...hereDocuments].map((match) => ({ place, text: match[2] }));
    // YAML under another label, or none, must not escape the check.
    return found.length === 0 && /^apiVersion:/m.test(value) ? [{ place, text: value }] : found;
  });
}

export async function allExamples() {
  const pages = documentationFiles(/\.md$/).map((page) => examplesIn(page, read(page)));
  // An example's operator fills in the driver's name, where the API server takes no placeholder.
  const files = documentationFiles(/\.ya?ml$/).map((place) => ({
    place,
    text: read(place).replaceAll('${DRIVER_NAME}', 'disk.example.com'),
  }));
  return [...(await Promise.all(pages)).flat(), ...files];
}

/** What a fragment belongs to, from its first line: `# Part of: the Helm values`. */
export const wholeOf = (text) => /^# Part of: (.+)/.exec(text)?.[1];

const text = { type: 'string' };
const listOf = (items) => ({ type: 'array', items });
const objectOf = (properties) => ({ type: 'object', properties });

/** A stand-in for Argo CD's CRD, with only the fields that the docs use. It is not Argo CD's own. */
export const applicationCrd = {
  metadata: { name: 'applications.argoproj.io' },
  spec: {
    group: 'argoproj.io',
    scope: 'Namespaced',
    names: { kind: 'Application', plural: 'applications' },
    versions: [
      {
        name: 'v1alpha1',
        served: true,
        storage: true,
        schema: {
          openAPIV3Schema: objectOf({
            spec: objectOf({
              ignoreDifferences: listOf(objectOf({ kind: text, jsonPointers: listOf(text) })),
              syncPolicy: objectOf({ syncOptions: listOf(text) }),
            }),
          }),
        },
      },
    ],
  },
};
