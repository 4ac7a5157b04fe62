import { UserError } from '../../../base/errors.js';
import { documentLimits, YamlError, type YamlLimits } from '../../yaml/errors.js';
import { readYaml, type YamlDocument } from '../../yaml/read.js';
import { LARGEST_FILE_BYTES } from '../credentials-files.js';
import { Section } from './section.js';

/** A kubeconfig may hold thousands of clusters, and a token may be a long row of digits. */
const limits: YamlLimits = {
  ...documentLimits,
  // The file's size has been checked. Its clusters may share one large bundle of authorities by alias.
  bytes: 100 * LARGEST_FILE_BYTES,
  tokens: Infinity,
  // The parser runs out of stack not far beyond.
  depth: 500,
  values: LARGEST_FILE_BYTES,
  aliases: 1000,
  exactNumbers: false,
};

/** The documents of a kubeconfig in YAML or JSON, without the empty ones. */
export function parseKubeconfig(text: string, file: string): Section[] {
  return documentsOf(text, file).map(({ value, ...places }) => {
    const section = new Section(value, { file, ...places });
    if ((section.text('kind') ?? 'Config') !== 'Config') {
      throw section.error(
        'kind',
        'is not Config: correct it, or check that this file is a kubeconfig',
      );
    }
    return section;
  });
}

function documentsOf(text: string, file: string): YamlDocument[] {
  try {
    return [...readYaml(text, file, limits)];
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    const { place, syntax, problem } = error;
    const where = place.line === undefined ? file : `${file}, line ${place.line}`;
    const cause = syntax?.code.toLowerCase().replaceAll('_', ' ') ?? problem;
    const cure =
      syntax?.cure ?? 'look for stray text, tabs or unclosed quotes, or export the file again';
    throw new UserError(`kubeconfig ${where}: not valid YAML or JSON (${cause}): ${cure}`);
  }
}
