import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { createAuthority } from '../../src/base/certificates.js';
import { jsonEqual } from '../../src/base/json.js';
import { defineResource } from '../../src/kube/resource.js';
import { daemonSets, persistentVolumeClaims } from '../../src/kube/resources.js';
import { eventually } from './cluster.js';
import { serveOnLoopback } from './kubelets.js';

const mutatingWebhooks = defineResource({
  group: 'admissionregistration.k8s.io',
  version: 'v1',
  kind: 'MutatingWebhookConfiguration',
  plural: 'mutatingwebhookconfigurations',
  namespaced: false,
});
const base64 = (text) => Buffer.from(text).toString('base64');

/**
 * A real admission webhook that accepts every update of a claim in this claim's namespace, and puts
 * its old request back. Resolves once the API server calls it. `remove` resolves once it has gone.
 */
export function keepOldRequests(client, claimRef) {
  return keepOldField(client, persistentVolumeClaims, claimRef, 'spec/resources', {
    requests: { storage: '1Pi' },
  });
}

/** The same for any field, such as `status/capacity`. `probe` is a value that it may be given. */
export async function keepOldField(
  client,
  resource,
  { namespace = undefined, name },
  field,
  probe,
) {
  const [part, key] = field.split('/');
  const subresource = part === 'status' ? part : undefined;
  const authority = await createAuthority('webhook-ca');
  const identity = await authority.issue({ name: 'webhook', server: true });
  const { url } = await serveOnLoopback(identity, async (incoming, outgoing) => {
    const { request, ...review } = await json(incoming);
    const patch = [{ op: 'add', path: `/${field}`, value: request.oldObject[part][key] ?? null }];
    const response = {
      uid: request.uid,
      allowed: true,
      warnings: [`${field} is kept`],
      patchType: 'JSONPatch',
      patch: base64(JSON.stringify(patch)),
    };
    outgoing.setHeader('content-type', 'application/json');
    outgoing.end(JSON.stringify({ ...review, response }));
  });

  const expression = namespace
    ? `request.namespace == '${namespace}'`
    : `request.name == '${name}'`;
  const { metadata } = await client.create(mutatingWebhooks, {
    metadata: { name: namespace ?? name },
    webhooks: [
      {
        name: 'keep.example.com',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        clientConfig: { url, caBundle: base64(authority.cert) },
        matchConditions: [{ name: 'scope', expression }],
        rules: [
          {
            apiGroups: [''],
            apiVersions: ['v1'],
            operations: ['UPDATE'],
            resources: [subresource ? `${resource.plural}/status` : resource.plural],
          },
        ],
      },
    ],
  });
  const isCalled = async () => {
    const patch = (value) =>
      client.patch(resource, { namespace, name }, { [part]: value }, { subresource, dryRun: true });
    const [changed, unchanged] = [await patch({ [key]: probe }), await patch({})];
    return jsonEqual(changed[part][key], unchanged[part][key]);
  };
  let isRemoved = false;
  const unregister = async () => {
    if (!isRemoved) await client.delete(mutatingWebhooks, metadata);
    isRemoved = true;
  };
  onTestFinished(unregister);
  await eventually(isCalled);
  return {
    async remove() {
      await unregister();
      await eventually(async () => !(await isCalled()));
    },
  };
}

const validatingWebhooks = defineResource({
  group: 'admissionregistration.k8s.io',
  version: 'v1',
  kind: 'ValidatingWebhookConfiguration',
  plural: 'validatingwebhookconfigurations',
  namespaced: false,
});

/**
 * A real webhook on updates of the claims in these namespaces, which fails closed. Its server is
 * `down`, or it `hangs` or `denies`. Resolves once the API server calls it for the claim `probe`.
 * `held` has the requests that hang, and `ended` counts those that the API server has given up.
 */
export async function breakAdmission(client, behaviour, probe, namespaces = [probe.namespace]) {
  const authority = await createAuthority('webhook-ca');
  const identity = await authority.issue({ name: 'webhook', server: true });
  const webhook = { held: [], ended: 0 };
  const { url, server } = await serveOnLoopback(identity, async (incoming, outgoing) => {
    const { request, ...review } = await json(incoming);
    if (behaviour === 'hangs' && !request.dryRun) {
      webhook.held.push(request);
      outgoing.on('close', () => webhook.ended++);
      return;
    }
    const response = { uid: request.uid, allowed: false, status: { message: 'claims are frozen' } };
    outgoing.setHeader('content-type', 'application/json');
    outgoing.end(JSON.stringify({ ...review, response }));
  });
  if (behaviour === 'down') server.close();

  const { metadata } = await client.create(validatingWebhooks, {
    metadata: { name: probe.namespace },
    webhooks: [
      {
        name: 'guard.example.com',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        failurePolicy: 'Fail',
        timeoutSeconds: 30,
        clientConfig: { url, caBundle: base64(authority.cert) },
        namespaceSelector: {
          matchExpressions: [
            { key: 'kubernetes.io/metadata.name', operator: 'In', values: namespaces },
          ],
        },
        rules: [
          {
            apiGroups: [''],
            apiVersions: ['v1'],
            operations: ['UPDATE'],
            resources: ['persistentvolumeclaims'],
          },
        ],
      },
    ],
  });
  let removal;
  const remove = () =>
    (removal ??= client.delete(validatingWebhooks, metadata).then(() => {
      // Lets go of what hangs, which a controller's stop would wait for.
      server.close();
      server.closeAllConnections();
    }));
  onTestFinished(remove);
  const change = { metadata: { labels: { probe: 'yes' } } };
  await eventually(() =>
    client.patch(persistentVolumeClaims, probe, change, { dryRun: true }).then(
      () => false,
      ({ message }) => message.includes('guard.example.com'),
    ),
  );
  return Object.assign(webhook, { remove });
}

/**
 * A real webhook that drops the last variable of the first container from each DaemonSet in a
 * namespace, and stamps its pods with a time. Resolves to a function that removes it.
 */
export async function dropVariables(client, namespace) {
  const authority = await createAuthority('webhook-ca');
  const identity = await authority.issue({ name: 'webhook', server: true });
  let dropped;
  const { url } = await serveOnLoopback(identity, async (incoming, outgoing) => {
    const { request, ...review } = await json(incoming);
    const { metadata, spec } = request.object.spec.template;
    const { env = [] } = spec.containers[0];
    dropped ??= env.at(-1)?.name;
    const annotations = { ...metadata.annotations, stamp: String(performance.now()) };
    const patch = [
      { op: 'add', path: '/spec/template/metadata/annotations', value: annotations },
      {
        op: 'add',
        path: '/spec/template/spec/containers/0/env',
        value: env.filter(({ name }) => name !== dropped),
      },
    ];
    const response = {
      uid: request.uid,
      allowed: true,
      patchType: 'JSONPatch',
      patch: base64(JSON.stringify(patch)),
    };
    outgoing.setHeader('content-type', 'application/json');
    outgoing.end(JSON.stringify({ ...review, response }));
  });
  const { metadata } = await client.create(mutatingWebhooks, {
    metadata: { name: namespace },
    webhooks: [
      {
        name: 'drop.example.com',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        clientConfig: { url, caBundle: base64(authority.cert) },
        matchConditions: [{ name: 'scope', expression: `request.namespace == '${namespace}'` }],
        rules: [
          {
            apiGroups: ['apps'],
            apiVersions: ['v1'],
            operations: ['CREATE', 'UPDATE'],
            resources: ['daemonsets'],
          },
        ],
      },
    ],
  });
  const remove = () => client.delete(mutatingWebhooks, metadata);
  onTestFinished(remove);
  const labels = { app: 'probe' };
  const template = {
    metadata: { labels },
    spec: { containers: [{ name: 'probe', image: 'probe' }] },
  };
  const probe = {
    metadata: { namespace, name: 'probe' },
    spec: { selector: { matchLabels: labels }, template },
  };
  await eventually(async () => {
    const { spec } = await client.create(daemonSets, probe, { dryRun: true });
    return spec.template.metadata.annotations;
  });
  return remove;
}
