import { once } from 'node:events';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Server, ServerCredentials, type handleUnaryCall } from '@grpc/grpc-js';
import { messageOf } from '../base/errors.js';
import { socketPathOf } from '../csi/address.js';
import { CsiError, type CodeName } from '../csi/errors.js';
import { decode, encode, pathOf } from '../csi/wire.js';
import { defaultBehaviour, type TestDriverCapabilities } from './csi-driver/behaviour.js';
import {
  methods,
  type CsiAnswer,
  type CsiCall,
  type CsiHandler,
  type CsiMethod,
  type CsiRequest,
} from './csi-driver/script.js';
import { VolumeFiles, type VolumeLimits, type VolumeTraits } from './csi-driver/volumes.js';

export interface TestDriverOptions extends TestDriverCapabilities, VolumeLimits {
  /** Default: `test.stowage.dev`. */
  readonly name?: string;
  /** Where the volumes are kept. Default: a temporary directory, which `stop` removes. */
  readonly directory?: string;
  /** Default: `csi.sock` in the directory. */
  readonly socketPath?: string;
}

/** A small CSI driver on real gRPC. Its volumes are sparse files, and it never shrinks one. */
export interface TestDriver {
  readonly name: string;
  /** The path of its socket. */
  readonly address: string;
  /** Every call so far, in order of arrival. */
  readonly calls: readonly CsiCall[];
  /** The calls of one method, optionally for one volume. */
  callsTo<M extends CsiMethod>(method: M, volumeId?: string): CsiCall<M>[];
  /**
   * Throws if the volume exists. A simulated node makes a file system with these traits on it. More
   * bytes than its claim says make a volume that was restored larger.
   */
  createVolume(id: string, bytes: bigint, traits?: VolumeTraits): void;
  traitsOf(id: string): VolumeTraits | undefined;
  volumePath(id: string): string;
  /** The size of the volume's file, read from disk. */
  sizeOf(id: string): bigint;
  /**
   * Has `handler` answer the method's calls, and returns a function that ends that. Of the scripts
   * that match a call, the newest takes it.
   */
  script<M extends CsiMethod>(method: M, handler: CsiHandler<M>, scope?: ScriptScope): () => void;
  /** Drops every connection, as a crash would, runs `whileDown`, and listens again. */
  restart(whileDown?: () => unknown): Promise<void>;
  /** Drops every connection, and removes the socket and any temporary directory. */
  stop(): Promise<void>;
}

export interface ScriptScope {
  /** Only calls for this volume. */
  readonly volumeId?: string;
  /** Only this many calls. */
  readonly times?: number;
}

interface Script<M extends CsiMethod> {
  readonly method: M;
  readonly handler: CsiHandler<M>;
  readonly volumeId: string | undefined;
  remaining: number;
}

/**
 * Resolves once the driver accepts calls.
 *
 * @example
 * ```ts
 * import { failWith, startTestDriver } from 'stowage/testing';
 *
 * const driver = await startTestDriver();
 * driver.createVolume('data', 1n << 30n);
 * driver.script('ControllerExpandVolume', failWith('Unavailable'), { times: 1 });
 * console.log(`--csi-address=${driver.address}`);
 * await driver.stop();
 * ```
 */
export async function startTestDriver(options: TestDriverOptions = {}): Promise<TestDriver> {
  const directory = options.directory ?? (await mkdtemp(join(tmpdir(), 'stowage-csi-')));
  const removeTemporary = async (): Promise<void> => {
    if (options.directory === undefined) await rm(directory, { recursive: true, force: true });
  };
  try {
    await mkdir(directory, { recursive: true });
    const driver = fileDriver(directory, options, removeTemporary);
    await driver.restart();
    return driver;
  } catch (error) {
    await removeTemporary();
    throw error;
  }
}

function fileDriver(
  directory: string,
  options: TestDriverOptions,
  afterStop: () => Promise<void>,
): TestDriver {
  const { name = 'test.stowage.dev', socketPath = join(directory, 'csi.sock') } = options;
  const address = socketPathOf(socketPath);
  const volumes = new VolumeFiles(directory, options);
  const behaviour = defaultBehaviour(name, volumes, options);
  const calls: CsiCall[] = [];
  const scripts: unknown[] = [];
  let closeListener: (() => void) | undefined;

  async function answer<M extends CsiMethod>(
    method: M,
    request: CsiRequest<M>,
  ): Promise<CsiAnswer<M>> {
    const proceed = (): CsiAnswer<M> => behaviour[method](request);
    const script = (scripts as Script<M>[]).findLast(
      (it) => it.method === method && it.remaining > 0 && concerns(request, it.volumeId),
    );
    if (!script) return proceed();
    script.remaining--;
    return script.handler(request, proceed);
  }

  function serve(server: Server, method: CsiMethod): void {
    const { input, output } = methods[method];
    const handle: handleUnaryCall<CsiRequest<CsiMethod>, CsiAnswer<CsiMethod>> = (
      { request },
      respond,
    ) => {
      const call = { method, request, outcome: 'pending' as CodeName | 'pending' };
      calls.push(call);
      answer(method, request).then(
        (message) => {
          call.outcome = 'OK';
          respond(null, message);
        },
        (error: unknown) => {
          const { code, codeName, details } =
            error instanceof CsiError ? error : new CsiError('Unknown', messageOf(error));
          call.outcome = codeName;
          // eslint-disable-next-line @typescript-eslint/no-unsafe-enum-assignment -- the same numbers
          respond({ code, details });
        },
      );
    };
    server.register(
      pathOf(methods[method]),
      handle,
      (message) => encode(output, message),
      (bytes) => decode(input, bytes),
      'unary',
    );
  }

  function shutDown(): void {
    closeListener?.();
    closeListener = undefined;
  }

  return {
    name,
    address,
    calls,
    callsTo: <M extends CsiMethod>(method: M, volumeId?: string) =>
      calls.filter((it) => it.method === method && concerns(it.request, volumeId)) as CsiCall<M>[],
    createVolume: (id, bytes, traits) => volumes.create(id, bytes, traits),
    traitsOf: (id) => volumes.traitsOf(id),
    volumePath: (id) => volumes.pathOf(id),
    sizeOf: (id) => volumes.sizeOf(id),
    script(method, handler, { volumeId, times = Infinity } = {}) {
      const script = { method, handler, volumeId, remaining: times };
      scripts.push(script);
      return () => void (script.remaining = 0);
    },
    async restart(whileDown) {
      shutDown();
      await whileDown?.();
      const server = new Server({ 'grpc.enable_channelz': 0 });
      for (const method of Object.keys(methods) as CsiMethod[]) serve(server, method);
      closeListener = await listen(server, address);
    },
    stop() {
      shutDown();
      return afterStop();
    },
  };
}

function concerns(request: object, volumeId: string | undefined): boolean {
  return volumeId === undefined || ('volumeId' in request && request.volumeId === volumeId);
}

/** Owns the sockets, because gRPC's own shutdown says goodbye where a crash would not. */
async function listen(server: Server, path: string): Promise<() => void> {
  const injector = server.createConnectionInjector(ServerCredentials.createInsecure());
  const sockets = new Set<Socket>();
  const listener = createServer((socket) => {
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
    injector.injectConnection(socket);
  });
  await once(listener.listen(path), 'listening');
  return () => {
    listener.close();
    for (const socket of sockets) socket.destroy();
    server.forceShutdown();
  };
}
