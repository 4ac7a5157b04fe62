import type { TokenReview } from 'kubernetes-types/authentication/v1.js';
import type {
  ResourceAttributes,
  SubjectAccessReview,
  SubjectAccessReviewSpec,
} from 'kubernetes-types/authorization/v1.js';
import type { Client } from './client.js';

export interface AccessQuestion extends Pick<
  SubjectAccessReviewSpec,
  'resourceAttributes' | 'nonResourceAttributes'
> {
  /** The caller's `Authorization` header. */
  readonly authorization: string | undefined;
  readonly signal?: AbortSignal;
}

/** Who holds a bearer token, and whether they may do this. `undefined` if the API server knows no one. */
export async function reviewAccess(
  client: Client,
  { authorization = '', signal, ...attributes }: AccessQuestion,
): Promise<{ user: string | undefined; isAllowed: boolean } | undefined> {
  const review = <T>(group: string, plural: string, spec: object): Promise<T> => {
    const path = `/apis/${group}.k8s.io/v1/${plural}`;
    return client.request<T>({ method: 'POST', path, body: { spec }, signal });
  };
  const token = /^Bearer +(\S+)$/i.exec(authorization)?.[1];
  if (!token) return undefined;
  const { status: caller } = await review<TokenReview>('authentication', 'tokenreviews', { token });
  if (!caller?.authenticated) return undefined;

  const { username: user, ...identity } = caller.user ?? {};
  const question = { user, ...identity, ...attributes };
  const { status } = await review<SubjectAccessReview>(
    'authorization',
    'subjectaccessreviews',
    question,
  );
  return { user, isAllowed: status?.allowed ?? false };
}

/** Whether the client itself may do this. Every account may ask, and no refusal reaches the audit log. */
export async function isAllowed(
  client: Client,
  resourceAttributes: ResourceAttributes,
  signal: AbortSignal,
): Promise<boolean> {
  const path = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
  const request = { method: 'POST', path, body: { spec: { resourceAttributes } }, signal } as const;
  const { status } = await client.request<SubjectAccessReview>(request);
  return status?.allowed ?? false;
}
