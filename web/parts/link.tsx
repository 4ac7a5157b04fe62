import type { ComponentChildren, JSX, TargetedMouseEvent } from 'preact';
import type { Subject } from '../../src/inspect/views.js';
import { hashOf, idOf, type Address } from '../address.js';
import { useNavigation } from '../navigation.js';

interface LinkProps {
  readonly to: Partial<Address>;
  readonly class?: string | undefined;
  readonly isCurrent?: boolean;
  readonly onFollow?: () => void;
  readonly children: ComponentChildren;
}

/** A real link, which also opens in a new tab. */
export function Link({ to, isCurrent, onFollow, ...rest }: LinkProps): JSX.Element {
  const { address, go } = useNavigation();
  const follow = (event: TargetedMouseEvent<HTMLElement>): void => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    // Safari gives no focus to a link that is clicked.
    event.currentTarget.focus({ preventScroll: true });
    go(to);
    onFollow?.();
  };
  const href = hashOf({ ...address, ...to });
  return <a {...rest} href={href} aria-current={isCurrent ? true : undefined} onClick={follow} />;
}

/** A name is never cut short, since two may differ only at the end. */
export function Name({ namespace, name }: Omit<Subject, 'kind'>): JSX.Element {
  return (
    <span class="name">
      {namespace && <span class="namespace">{namespace}/</span>}
      <wbr />
      {name}
    </span>
  );
}

const WITHOUT_PANEL = ['Node', 'VolumeAttachment'];

interface SubjectLinkProps {
  readonly subject: Subject;
  readonly class?: string;
  /** Default: its name. */
  readonly children?: ComponentChildren;
}

/** Opens the subject's panel, if it is of a kind that has one. */
export function SubjectLink({ subject, children, ...rest }: SubjectLinkProps): JSX.Element {
  const { open } = useNavigation().address;
  const { kind, namespace, name } = subject;
  const label = children ?? <Name namespace={namespace} name={name} />;
  if (WITHOUT_PANEL.includes(kind)) return <span class="name">{label}</span>;
  const isCurrent = open !== undefined && idOf(open) === idOf(subject);
  return (
    <Link {...rest} to={{ open: { kind, namespace, name } }} isCurrent={isCurrent}>
      {label}
    </Link>
  );
}
