import { Option } from 'commander';
import { featureNamed, features, namesOf } from '../features.js';
import { argument } from './options.js';

/** `--controllers`, whose value is a list of features. */
export function controllersOption(help: string): Option {
  return new Option('--controllers <names>', `${namesOf(features).join(', ')}; ${help}`).argParser(
    argument((text) => {
      const names = new Set(text.split(',').map((name) => name.trim()));
      return [...names].filter(Boolean).map(featureNamed);
    }),
  );
}
