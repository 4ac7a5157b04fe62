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
import {
  defaultBehaviour,
  type Behaviour,
  type TestDriverCapabilities,
} from './csi-driver/behaviour.js';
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
  try {
    await mkdir(directory, { recursive: true });
    const driver = new FileDriver(directory, options);
    await driver.restart();
    return driver;
  } catch (error) {
    if (options.directory === undefined) await rm(directory, { recursive: true, force: true });
    throw error;
  }
}

class FileDriver implements TestDriver {
  readonly name: string;
  readonly address: string;
  readonly calls: CsiCall[] = [];
  readonly #temporaryDirectory: string | undefined;
  readonly #volumes: VolumeFiles;
  readonly #behaviour: Behaviour;
  readonly #scripts = new Map<CsiMethod, unknown[]>();
  #closeListener: (() => void) | undefined;

  constructor(directory: string, options: TestDriverOptions) {
    this.name = options.name ?? 'test.stowage.dev';
    this.address = socketPathOf(options.socketPath ?? join(directory, 'csi.sock'));
    this.#temporaryDirectory = options.directory === undefined ? directory : undefined;
    this.#volumes = new VolumeFiles(directory, options);
    this.#behaviour = defaultBehaviour(this.name, this.#volumes, options);
  }

  callsTo<M extends CsiMethod>(method: M, volumeId?: string): CsiCall<M>[] {
    return this.calls.filter(
      (call) => call.method === method && concerns(call.request, volumeId),
    ) as CsiCall<M>[];
  }

  createVolume(id: string, bytes: bigint, traits?: VolumeTraits): void {
    this.#volumes.create(id, bytes, traits);
  }

  traitsOf(id: string): VolumeTraits | undefined {
    return this.#volumes.traitsOf(id);
  }

  volumePath(id: string): string {
    return this.#volumes.pathOf(id);
  }

  sizeOf(id: string): bigint {
    return this.#volumes.sizeOf(id);
  }

  script<M extends CsiMethod>(
    method: M,
    handler: CsiHandler<M>,
    { volumeId, times = Infinity }: ScriptScope = {},
  ): () => void {
    const script = { handler, volumeId, remaining: times };
    this.#scripts.set(method, [script, ...this.#scriptsOf(method)]);
    return () => {
      script.remaining = 0;
    };
  }

  async restart(whileDown?: () => unknown): Promise<void> {
    this.#shutDown();
    await whileDown?.();
    const server = new Server({ 'grpc.enable_channelz': 0 });
    for (const method of Object.keys(methods) as CsiMethod[]) this.#serve(server, method);
    this.#closeListener = await listen(server, this.address);
  }

  async stop(): Promise<void> {
    this.#shutDown();
    if (this.#temporaryDirectory) {
      await rm(this.#temporaryDirectory, { recursive: true, force: true });
    }
  }

  #shutDown(): void {
    this.#closeListener?.();
    this.#closeListener = undefined;
  }

  #scriptsOf<M extends CsiMethod>(method: M): Script<M>[] {
    return (this.#scripts.get(method) ?? []) as Script<M>[];
  }

  #serve(server: Server, method: CsiMethod): void {
    const { input, output } = methods[method];
    const handle: handleUnaryCall<CsiRequest<CsiMethod>, CsiAnswer<CsiMethod>> = (
      { request },
      respond,
    ) => {
      const call = { method, request, outcome: 'pending' as CodeName | 'pending' };
      this.calls.push(call);
      this.#answer(method, request).then(
        (answer) => {
          call.outcome = 'OK';
          respond(null, answer);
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
      (answer) => encode(output, answer),
      (bytes) => decode(input, bytes),
      'unary',
    );
  }

  async #answer<M extends CsiMethod>(method: M, request: CsiRequest<M>): Promise<CsiAnswer<M>> {
    const proceed = (): CsiAnswer<M> => this.#behaviour[method](request);
    const script = this.#scriptsOf(method).find(
      ({ remaining, volumeId }) => remaining > 0 && concerns(request, volumeId),
    );
    if (!script) return proceed();
    script.remaining--;
    return script.handler(request, proceed);
  }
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
