import { Command } from 'commander';
import { expect, test } from 'vitest';
import { testRuntime } from '../../test/support/cluster.js';
import { fixedCredentials } from '../kube/auth/credentials.js';
import { preparePrometheus, prepareUsageSource } from '../growth/usage/source.js';
import { withUsageFlags } from './usage-flags.js';

/** The source is built, but never asked. */
async function sourceFor(line, defaultSource = 'kubelet') {
  const command = withUsageFlags(new Command(), defaultSource).exitOverride();
  command.configureOutput({ writeErr: () => undefined }).action(() => undefined);
  await command.parseAsync(line.split(' ').filter(Boolean), { from: 'user' });
  const connection = {
    server: 'https://127.0.0.1',
    namespace: 'a',
    credentials: fixedCredentials(),
  };
  await preparePrometheus(command.opts());
  return (await prepareUsageSource(command.opts()))(testRuntime(connection));
}

const prometheus = '--usage-source=prometheus --prometheus-url=';

test.each([
  ['', 'kubelet', 'kubelet'],
  ['', 'proxy', 'proxy'],
  ['--prometheus-url=http://localhost', 'kubelet', 'kubelet'],
  ['--usage-source=kubelet --kubelet-insecure-tls', 'proxy', 'kubelet'],
  [`${prometheus}http://localhost/prom`, 'proxy', 'prometheus'],
])('"%s" with the default %s gives %s', async (line, defaultSource, name) => {
  expect((await sourceFor(line, defaultSource)).name).toBe(name);
});

test.each([
  ['--kubelet-ca=a --kubelet-insecure-tls', /contradict each other; drop one$/],
  ['--usage-source=proxy --kubelet-service-account=a', /give --usage-source kubelet, or drop it$/],
  ['--prometheus-url=localhost:9090', /not a URL/],
  ['--prometheus-url=http://localhost --prometheus-token-file=/nonexistent', /does not exist/],
  ['--prometheus-url=http://localhost --prometheus-selector=a=b', /give --usage-source prometheus/],
  ['--usage-source=prometheus', /give --prometheus-url$/],
  ['--kubelet-service-account=', /bare name/],
  ['--kubelet-service-account=ns/name', /bare name/],
  ['--kubelet-ca=/nonexistent', /--kubelet-ca \/nonexistent does not exist/],
  ['--kubelet-ca=package.json', /not a PEM certificate/],
  ['--prometheus-selector=a=b', /give --usage-source prometheus, or drop it$/],
  ['--prometheus-headers-file=a', /give --prometheus-url, or drop it$/],
  [`${prometheus}http://localhost --prometheus-selector=`, /not a list of label matchers/],
  [`${prometheus}http://localhost --prometheus-headers-file=/nonexistent`, /does not exist/],
  [`${prometheus}http://localhost --prometheus-headers-file=X-Key:secret`, /^(?!.*secret).*path/],
  [`${prometheus}localhost:9090`, /not a URL/],
  [`${prometheus}http://me:secret@localhost`, /^(?!.*secret).*user or password/],
  [`${prometheus}http://localhost/api/v1/query`, /end it before/],
  [`${prometheus}http://localhost --prometheus-ca=a`, /no effect on http/],
  [`${prometheus}http://localhost --prometheus-token-file=/nonexistent`, /does not exist/],
  [`${prometheus}http://localhost --prometheus-token-file=eyJsecret`, /^(?!.*secret).*path/],
])('%s is refused', (line, message) => expect(sourceFor(line)).rejects.toThrow(message));
