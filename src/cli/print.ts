import type { ToStringOptions } from 'yaml';
import { writeYaml } from '../kube/yaml/write.js';

export function printManifests(objects: readonly object[], options?: ToStringOptions): void {
  process.stdout.write(objects.map((object) => `---\n${writeYaml(object, options)}`).join(''));
}
