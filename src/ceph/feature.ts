import type { Feature } from '../feature.js';
import { cephDrivers } from './resources.js';
import { CEPH_LEASE, cephSettingsFrom } from './settings.js';

export const feature: Feature = {
  name: 'ceph',
  resource: cephDrivers,
  isOptIn: true,
  elections: [CEPH_LEASE],
  kinds: async () => (await import('./schema/kinds.js')).cephKinds,
  rules: async () => (await import('./rbac/operator.js')).cephOperatorRules,
  async controllers({ namespace, environment, setLogLevel }) {
    const { cephControllers } = await import('./controllers.js');
    const settings = cephSettingsFrom(environment, namespace);
    // Also without --leader-election: ceph-csi-operator may be running.
    const leaderElection = { name: CEPH_LEASE, namespace: settings.operatorNamespace };
    return { groups: [{ controllers: cephControllers(settings, setLogLevel), leaderElection }] };
  },
  installation: async (options) => (await import('./installation.js')).cephInstallation(options),
  preview: async () => (await import('./preview.js')).cephIntents,
  explainer: async () => (await import('./explanation/explainer.js')).cephExplainer,
};
