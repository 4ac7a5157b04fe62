import { createContext, type JSX } from 'preact';
import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import { forSameCluster, type Invocation } from '../../src/inspect/same-cluster.js';
import type { Explanation } from '../../src/inspect/views.js';

const COPIED_MS = 2000;

export const InvocationContext = createContext<Invocation | undefined>(undefined);

export function Steps({ steps }: { steps: Explanation['next'] }): JSX.Element {
  return (
    <ol class="steps">
      {steps.map(({ why, command }) => (
        <li key={command}>
          <p>{why}</p>
          <Command command={command} />
        </li>
      ))}
    </ol>
  );
}

export function Command({ command }: { command: string }): JSX.Element {
  const invocation = useContext(InvocationContext);
  const text = invocation ? forSameCluster(command, invocation) : command;
  const code = useRef<HTMLElement>(null);
  const [isCopied, setCopied] = useState(false);
  useEffect(() => {
    const timer = isCopied ? setTimeout(() => setCopied(false), COPIED_MS) : undefined;
    return () => clearTimeout(timer);
  }, [isCopied]);
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
    } catch {
      // The user can still press the keys.
      if (code.current) getSelection()?.selectAllChildren(code.current);
    }
  };
  return (
    <div class="command">
      <code ref={code}>{text}</code>
      <button type="button" aria-live="polite" onClick={() => void copy()}>
        {isCopied ? 'Copied' : 'Copy'}
      </button>
    </div>
  );
}
