// Apart from `stowage`, so that an operator without a schema does not load zod.
// The zod that reads your schema must be the one that made it, so import `z` from here.
export { z } from 'zod';

export {
  conditionColumn,
  conditionList,
  defineCustomKind,
  intOrString,
  withRules,
  type CustomKind,
  type CustomKindOptions,
  type CustomObject,
  type ObjectOf,
  type PrinterColumn,
  type Rule,
} from '../kube/crd.js';
