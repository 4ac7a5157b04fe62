import type { Step } from '../../../claim/finding.js';
import type { Problem } from '../../trouble.js';

// A claim that a controller is to make from a template, and that no quota is known to refuse.

export function waitingForClaim(name: string, podName: string): Problem {
  return {
    reason: 'WaitingForClaim',
    severity: 'Info',
    summary: `The pod ${podName} waits for its claim ${name} to be created.`,
    link: 'PersistentVolumeClaim',
    claims: [name],
  };
}

export function claimNotCreated(name: string, podName: string, readEvents: Step): Problem {
  return {
    reason: 'ClaimNotCreated',
    severity: 'Critical',
    summary: `The claim ${name} of the pod ${podName} has not been created from its template.`,
    details: [
      'A LimitRange, a quota or an admission policy may refuse it, or the template may be invalid.',
    ],
    link: 'PersistentVolumeClaim',
    claims: [name],
    next: [readEvents],
  };
}
