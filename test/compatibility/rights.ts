import { objectsIn } from '../support/chart.js';
import { outputOf } from './commands.js';

/** Each controller stands alone, so that one's rights cannot hide what another has gained. */
export const INSTALLATIONS = [
  '--controllers=growth',
  '--controllers=growth --usage-source=proxy',
  '--controllers=growth --usage-source=prometheus -- --prometheus-url=http://prometheus.invalid',
  '--controllers=drivers',
  '--controllers=ebs',
  '--controllers=ceph --ceph-namespace=ceph',
];

/** `*` stands for every namespace, and for every name. */
function rightsOfRule({ apiGroups = [], resources = [], resourceNames = ['*'], ...rule }) {
  const targets = [
    ...apiGroups.flatMap((group) => resources.map((resource) => ({ group, resource }))),
    ...(rule.nonResourceURLs ?? []).map((resource) => ({ group: 'url', resource })),
  ];
  return targets.flatMap((it) => resourceNames.map((name) => ({ ...it, name, verbs: rule.verbs })));
}

/** What `stowage install` grants to whom, whatever the roles are called and however they are cut. */
export async function grantsOf(programs, installation) {
  const command = ['stowage', 'install', '--image=stowage', ...installation.split(' ')];
  const objects = objectsIn(await outputOf(programs, command));
  const grants = {};
  for (const { metadata, roleRef, subjects } of objects.filter((it) => it.roleRef)) {
    const role = objects.find(
      (it) =>
        it.kind === roleRef.kind &&
        it.metadata.name === roleRef.name &&
        (it.kind === 'ClusterRole' || it.metadata.namespace === metadata.namespace),
    );
    // The rules of a role that the cluster brings are unknown, so the role itself is the right.
    const rights = role
      ? role.rules.flatMap(rightsOfRule)
      : [{ group: 'role', resource: roleRef.name, name: '*', verbs: ['bind'] }];
    for (const subject of subjects) {
      const held = (grants[`${subject.namespace ?? subject.kind}/${subject.name}`] ??= []);
      for (const { group, resource, name, verbs } of rights) {
        held.push([metadata.namespace ?? '*', group, resource, name, verbs.join()].join(' '));
      }
    }
  }
  return grants;
}

const eachVerb = (rights = []) =>
  rights
    .map((right) => right.split(' '))
    .flatMap((words) => words[4].split(',').map((verb) => words.with(4, verb)));

/** The rights in `today` that no right of the same account in `released` covers. */
export function newRights(released, today) {
  return Object.entries(today).flatMap(([account, rights]) => {
    const held = eachVerb(released[account]);
    return eachVerb(rights)
      .filter((right) => !held.some((old) => old.every((it, at) => it === '*' || it === right[at])))
      .map(([namespace, group, resource, name, verb]) => {
        return { account, namespace, group, resource, name, verb };
      });
  });
}
