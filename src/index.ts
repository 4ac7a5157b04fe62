export type { BackoffPolicy } from './base/backoff.js';
export { systemClock, type Clock } from './base/clock.js';
export { UserError } from './base/errors.js';
export {
  createLogger,
  type LogFields,
  type LogLevel,
  type Logger,
  type LoggerOptions,
} from './base/logger.js';
export { Metrics, type GaugeOptions, type MetricOptions, type Sample } from './base/metrics.js';
export type { Runnable } from './base/runnable.js';

export { ApiError, ConnectionError, isConflict, isNotFound } from './kube/api-error.js';
export {
  Client,
  type CallOptions,
  type ClientOptions,
  type DeleteOptions,
  type FieldValidation,
  type ListOptions,
  type ObjectList,
  type PatchOptions,
  type Selection,
  type WriteOptions,
} from './kube/client.js';
export type { Connection, Credentials, CredentialSource } from './kube/connection.js';
export type { Fence } from './kube/fence.js';
export { loadConnection, type LoadConnectionOptions } from './kube/auth/load-connection.js';
export { keyOf, refOf, type KubeObject, type ObjectMeta, type ObjectRef } from './kube/object.js';
export { formatQuantity, parseQuantity } from './kube/quantity.js';
export type { RateLimit } from './kube/http/rate-limit.js';
export type { RequestOptions } from './kube/http/attempt.js';
export { defineResource, type Resource, type ResourceOptions } from './kube/resource.js';
export * from './kube/resources.js';
export { formatSelector, matchesSelector, parseSelector } from './kube/selectors.js';

export { apply, type Applied, type ApplyOptions } from './runtime/apply.js';
export type { Change } from './runtime/cache.js';
export { findCondition, setConditions, type Condition } from './runtime/conditions.js';
export { Controller, type ControllerOptions, type ReconcileRequest } from './runtime/controller.js';
export { EventRecorder, type EventReport } from './runtime/events.js';
export {
  addFinalizer,
  hasFinalizer,
  removeFinalizer,
  type FinalizerOptions,
} from './runtime/finalizers.js';
export {
  Informer,
  type AnyInformer,
  type Failure,
  type InformerOptions,
} from './runtime/informer.js';
export type { Informers, SharedInformerOptions } from './runtime/informers.js';
export type { ObjectWithConditions } from './runtime/lifecycle.js';
export {
  ObjectController,
  type ObjectContext,
  type ObjectControllerOptions,
  type ObjectHandler,
  type ObjectResult,
} from './runtime/object-controller.js';
export type { ApplyOwnedOptions } from './runtime/owned-objects.js';
export {
  WorkQueue,
  type AddOptions,
  type Outcome,
  type Priority,
  type QueueObserver,
  type WorkQueueOptions,
} from './runtime/queue.js';
export { createRuntime, type Runtime, type RuntimeOptions } from './runtime/runtime.js';
export { wakeOn, type Source, type WakeOptions } from './runtime/source.js';
export { patchStatus, type ObjectWithStatus } from './runtime/status.js';
export { TerminalError, type TerminalErrorOptions } from './runtime/terminal-error.js';
export { watch, type WatchEvent, type WatchOptions } from './runtime/watch.js';

export type {
  ControllerGroup,
  MembershipSettings,
  OperatorOptions,
  PendingGroup,
} from './operator/options.js';
export { runOperator } from './operator/run-operator.js';
export type { ControllerFactory, Replica } from './operator/term.js';
