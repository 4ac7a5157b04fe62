import { Linter } from 'eslint';
import tseslint from 'typescript-eslint';
import { layersRule } from '../../lint/layers.js';

/** What the linter's rule of layers says about `text`, were it the file `path` below `src`. */
export function layerFaultsIn(src, path, text) {
  const config = {
    files: ['**/*.ts'],
    languageOptions: { parser: tseslint.parser },
    plugins: { stowage: { rules: { layers: layersRule(src) } } },
    rules: { 'stowage/layers': 'error' },
  };
  return new Linter({ cwd: src }).verify(text, [config], path).map(({ message }) => message);
}
