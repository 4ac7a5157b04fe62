import { keyOf, type KubeObject } from '../../kube/object.js';
import type { Step } from '../claim/finding.js';
import type { Link, Severity, Subject, TroubleView } from '../views.js';

/** What a rule finds about one object. Its texts hold no ages, so that they stay the same. */
export interface Problem {
  /** One CamelCase word, for scripts. */
  readonly reason: string;
  readonly severity: Severity;
  /** One sentence that stands alone, and names the objects concerned. */
  readonly summary: string;
  readonly details?: readonly string[];
  /** The safest first. */
  readonly next?: readonly Step[];
  /** The link at fault or, for `Info`, the one that is waited for. */
  readonly link?: Link['kind'] | undefined;
  /** The name of the VolumeAttachment concerned, since a volume may have several. */
  readonly attachment?: string;
  /** The names of the claims whose chains it breaks. Default: the subject's, or the claim asked about. */
  readonly claims?: readonly string[];
}

export interface Trouble extends Problem {
  readonly subject: Subject;
  readonly claims: readonly string[];
}

const SEVERITIES: readonly Severity[] = ['Critical', 'Warning', 'Info'];

export function needsAction({ severity }: Pick<Problem, 'severity'>): boolean {
  return severity !== 'Info';
}

export function worstFirst(a: Pick<Problem, 'severity'>, b: Pick<Problem, 'severity'>): number {
  return SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity);
}

export function subjectOf(kind: string, { metadata: { namespace, name } }: KubeObject): Subject {
  return { kind, namespace, name };
}

export function distinct(troubles: readonly Trouble[]): Trouble[] {
  const identityOf = ({ subject, reason, summary }: Trouble): string =>
    [subject.kind, keyOf(subject), reason, summary].join(' ');
  return [...new Map(troubles.map((it) => [identityOf(it), it])).values()];
}

/** Those that need action, each once, worst first. */
export function troubleViewsOf(troubles: readonly Trouble[]): TroubleView[] {
  return distinct(troubles.filter(needsAction))
    .sort(worstFirst)
    .map(({ subject, reason, severity, summary, claims }) => {
      return { ...subject, reason, severity, summary, claims };
    });
}
