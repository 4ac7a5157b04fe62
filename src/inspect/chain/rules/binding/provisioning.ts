import { member } from '../../../../base/json.js';
import { SELECTED_NODE } from '../../../../claims/claim.js';
import { keyOf } from '../../../../kube/object.js';
import type { PersistentVolumeClaim as Claim } from '../../../../kube/resources.js';
import { step } from '../../../claim/finding.js';
import { PROVISIONER_ANNOTATION } from '../../driver-name.js';
import type { StorageSnapshot } from '../../snapshot.js';
import type { Problem } from '../../trouble.js';
import { controllerStep, provisionerNamed, type Provisioner } from './provisioner.js';
import { eventsStep, objectStep } from '../steps.js';
import { GRACE_MS, notBound, severityOf } from './waiting.js';

/** A restore or a clone may copy all of the data first. */
const COPY_GRACE_MS = 1_800_000;

/** For a claim whose volume a provisioner is to make now. */
export function provisioningProblem(
  claim: Claim,
  provisionerName: string,
  snapshot: StorageSnapshot,
): Problem {
  const provisioner = provisionerNamed(provisionerName, snapshot);
  const { name, state, evidence } = provisioner;
  const severity = severityOf(claim, snapshot);
  const fault = { severity, link: 'Driver', details: [evidence] } as const;
  const lacks = `The claim ${claim.metadata.name} gets no volume`;
  if (state === 'Absent') {
    return {
      ...fault,
      reason: 'NoProvisioner',
      summary: `${lacks}, because nothing shows that its provisioner ${name} is installed.`,
      next: [
        step('See which drivers are installed', 'kubectl', 'get', 'csidrivers'),
        step(
          `Install ${name}, or create the claim again with another class`,
          'kubectl',
          'get',
          'storageclasses',
        ),
      ],
    };
  }
  const waitedMs = provisioningAgeMs(claim, snapshot);
  const isOverdue = waitedMs > GRACE_MS;
  const ofClaim = missingSource(claim, snapshot) ?? (isOverdue && goneNode(claim, snapshot));
  if (ofClaim) return ofClaim;
  if (isOverdue && state === 'Down') {
    return {
      ...fault,
      reason: 'ProvisionerDown',
      summary: `${lacks}, because the controller of its provisioner ${name} is down.`,
      next: [controllerStep(provisioner)],
    };
  }
  const source = claim.spec?.dataSourceRef;
  const volume = source ? `its volume from the ${source.kind} ${source.name}` : 'its volume';
  return waitedMs > (source ? COPY_GRACE_MS : GRACE_MS)
    ? { ...fault, ...stalled(claim, provisioner, volume) }
    : notBound(claim, `waits for ${name} to make ${volume}`, {
        link: 'Driver',
        details: [evidence],
      });
}

/** Since the provisioner was asked. A claim may first have waited days for a pod or a node. */
export function provisioningAgeMs({ metadata }: Claim, snapshot: StorageSnapshot): number {
  const path = ['f:metadata', 'f:annotations', `f:${PROVISIONER_ANNOTATION}`];
  const selection = ['f:metadata', 'f:annotations', `f:${SELECTED_NODE}`];
  const [entry] = [path, selection].flatMap((keys) =>
    (metadata.managedFields ?? []).filter(({ fieldsV1 }) => keys.reduce<unknown>(member, fieldsV1)),
  );
  return snapshot.ageMs(entry?.time ?? metadata.creationTimestamp);
}

function stalled(
  claim: Claim,
  provisioner: Provisioner,
  volume: string,
): Omit<Problem, 'severity'> {
  const { name, namespace } = claim.metadata;
  const source = claim.spec?.dataSourceRef;
  const why =
    provisioner.state === 'Running'
      ? 'runs, but refuses or is slow'
      : 'is down, refuses or is slow';
  const sourceKind = [source?.kind.toLowerCase(), source?.apiGroup].filter(Boolean).join('.');
  const sourceSteps = (source ? [source] : []).map((it) =>
    objectStep('See whether its source exists and is ready', ['describe', sourceKind], {
      metadata: { name: it.name, namespace: it.namespace ?? namespace },
    }),
  );
  return {
    reason: 'ProvisioningStalled',
    summary: `The claim ${name} still waits for ${volume}: its provisioner ${provisioner.name} ${why}.`,
    // The source is the likelier cause, and says nothing about the class.
    link: source ? 'PersistentVolumeClaim' : 'Driver',
    next: [
      objectStep(
        'Read the provisioner’s answer, if any, in the Events',
        ['describe', 'pvc'],
        claim,
      ),
      ...sourceSteps,
      controllerStep(provisioner),
    ],
  };
}

function missingSource(claim: Claim, snapshot: StorageSnapshot): Problem | undefined {
  const { namespace = '', name } = claim.metadata;
  const { claims } = snapshot.seen;
  const source = claim.spec?.dataSourceRef;
  if (source?.kind !== 'PersistentVolumeClaim' || source.apiGroup) return undefined;
  if ((source.namespace ?? namespace) !== namespace || !claims.covers(namespace)) return undefined;
  if (claims.get(keyOf({ namespace, name: source.name }))) return undefined;
  return {
    reason: 'DataSourceMissing',
    severity: severityOf(claim, snapshot),
    summary: `The claim ${name} is to be a clone of the claim ${source.name}, which does not exist.`,
    details: ['A claim’s source cannot be changed: create the source, or create the clone again.'],
    link: 'PersistentVolumeClaim',
    next: [step('See which claims there are', 'kubectl', 'get', 'pvc', '-n', namespace)],
  };
}

function goneNode(claim: Claim, snapshot: StorageSnapshot): Problem | undefined {
  const { nodes } = snapshot.seen;
  const node = claim.metadata.annotations?.[SELECTED_NODE];
  if (!node || !nodes.covers() || nodes.get(node)) return undefined;
  return {
    reason: 'SelectedNodeGone',
    severity: severityOf(claim, snapshot),
    summary: `The volume of the claim ${claim.metadata.name} is to be made for the node ${node}, which no longer exists.`,
    link: 'PersistentVolumeClaim',
    next: [
      eventsStep('pvc', claim),
      objectStep('Let the scheduler choose again', ['annotate', 'pvc'], claim, `${SELECTED_NODE}-`),
    ],
  };
}
