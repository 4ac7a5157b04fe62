import { BlockList, isIP } from 'node:net';
import { domainToASCII } from 'node:url';
import { UserError } from '../../base/errors.js';

const PROXY_SCHEMES = ['http:', 'https:', 'socks5:'];

/** Checks a proxy's address, `http` by default. It may hold a password, so no error quotes it. */
export function parseProxyUrl(text: string, origin: string): string {
  const address = text.includes('://') ? text.replace(/^socks5h:/i, 'socks5:') : `http://${text}`;
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url?.hostname || !PROXY_SCHEMES.includes(url.protocol)) {
    throw new UserError(
      `${origin} is not a proxy's URL: write http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT`,
    );
  }
  return address;
}

/**
 * The proxy that a Go program would use for `server`: `HTTPS_PROXY` or `HTTP_PROXY` by its scheme,
 * unless it is on loopback or `NO_PROXY` covers it. Upper case wins over lower.
 */
export function proxyFromEnvironment(
  server: string,
  environment: NodeJS.ProcessEnv,
): string | undefined {
  const read = (name: string): string =>
    environment[name]?.trim() || environment[name.toLowerCase()]?.trim() || '';
  const url = new URL(server);
  const secure = url.protocol === 'https:';
  const variable = secure ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  if (!read(variable)) return undefined;

  const host = url.hostname.replace(/^\[|\]$/g, '');
  const port = url.port || (secure ? '443' : '80');
  const exceptions = ['127.0.0.0/8', '::1', ...read('NO_PROXY').toLowerCase().split(',')];
  const direct = host === 'localhost' || exceptions.some((rule) => covers(rule.trim(), host, port));
  return direct ? undefined : parseProxyUrl(read(variable), variable);
}

function covers(rule: string, host: string, port: string): boolean {
  if (rule === '*') return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(rule) ?? [];
  if (network) return inNetwork(host, network, Number(bits));

  const [, bracketed, plain, rulePort] = /^(?:\[(.+)\]|([^:]+)):(\d*)$/.exec(rule) ?? [];
  if (rulePort && rulePort !== port) return false;
  const name = bracketed ?? plain ?? rule;
  if (isIP(name) || isIP(host)) return inNetwork(host, name);

  // `example.com` covers itself and its subdomains; `.example.com` and `*.example.com` only those.
  const domain = domainToASCII(name.replace(/^\*?\./, ''));
  if (!domain) return false;
  return host.endsWith(`.${domain}`) || (host === domain && !/^\*?\./.test(name));
}

function inNetwork(host: string, network: string, bits?: number): boolean {
  const version = isIP(network);
  const [family, width] = version === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (version === 0 || isIP(host) !== version || (bits ?? width) > width) return false;
  const networks = new BlockList();
  networks.addSubnet(network, bits ?? width, family);
  return networks.check(host, family);
}
