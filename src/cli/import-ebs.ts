import { UserError } from '../base/errors.js';
import { ACCEPT_LOSSES } from '../drivers/sync/state.js';
import { importInstallation } from '../ebs/import/import.js';
import { readInstallation } from '../ebs/import/installation.js';
import { DRIVER_NAME } from '../ebs/names.js';
import type { ImportFlags } from './import.js';
import { withCluster } from './laptop.js';
import { note } from './preview/notes.js';
import { printManifests } from './print.js';

/** Prints the EBSCSIDriver that matches the cluster's EBS driver, and names what it cannot express. */
export async function importEbs(name: string, flags: ImportFlags): Promise<void> {
  if (name !== 'ebs' && name !== DRIVER_NAME) {
    throw new UserError(
      `--from-cluster reads only the EBS driver, as "stowage import ebs"; for ${name}, pipe "helm get manifest" into -f -`,
    );
  }
  if (flags.filename?.length) throw new UserError('give --from-cluster or -f, not both');
  await withCluster(flags, async (client, signal) => {
    const installation = await readInstallation(client, flags.driverNamespace, signal);
    const { driver, losses, notes } = importInstallation(installation);
    printManifests([driver]);
    for (const line of notes) note(line);
    for (const line of losses) note(`cannot be expressed: ${line}`);
    if (losses.length > 0) {
      note(`to adopt without these, give the resource the annotation ${ACCEPT_LOSSES}: "true"`);
    }
  });
}
