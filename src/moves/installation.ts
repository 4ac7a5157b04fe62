import { UserError } from '../base/errors.js';
import { SELECTOR, type FeatureInstallation, type InstallOptions } from '../install/options.js';
import { renderHoldPolicy } from './hold-policy.js';

export function movesInstallation(options: InstallOptions): FeatureInstallation {
  if (!options.admissionPolicies) {
    throw new UserError(
      'moves hold a workload off with an admission policy, so they need Kubernetes 1.30; drop --no-admission-policies, or take moves out of --controllers',
    );
  }
  return {
    // A hold that vanished during a switch would let a StatefulSet start on an empty volume.
    lasting: renderHoldPolicy(SELECTOR),
    runFlags: [`--mover-image=${options.moves.image ?? moverImageBeside(options.image)}`],
  };
}

/** The operator's image, with `-mover` after its name. */
function moverImageBeside(image: string): string {
  if (image.includes('@')) {
    throw new UserError(
      'the mover’s image does not follow from an --image with a digest; give --mover-image',
    );
  }
  return image.replace(/(:[^/]*)?$/, '-mover$1');
}
