import { createContext } from 'preact';
import { useContext, useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { hashOf, parseAddress, type Address } from './address.js';

export interface Navigation {
  readonly address: Address;
  /** @param how `replace` leaves no entry for the Back button, as for each letter of a search. */
  readonly go: (change: Partial<Address>, how?: 'push' | 'replace') => void;
}

export const NavigationContext = createContext<Navigation>({
  address: parseAddress(''),
  go: () => undefined,
});

export function useNavigation(): Navigation {
  return useContext(NavigationContext);
}

/** Keeps the address. When the panel opens or closes, it also keeps the user's place and focus. */
export function useAddress(): Navigation {
  const [address, setAddress] = useState(() => parseAddress(location.hash));
  const place = useRef<() => void>();
  const opener = useRef<Element | null>(null);
  const follow = (): void => {
    const focused = document.activeElement;
    if (focused?.closest('main')) opener.current = focused;
    place.current = notePlace(opener.current);
    setAddress(parseAddress(location.hash));
  };
  useLayoutEffect(() => {
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);

  const isOpen = address.open !== undefined;
  useLayoutEffect(() => {
    if (!place.current) return;
    place.current();
    if (isOpen) return;
    const target = opener.current?.isConnected ? opener.current : document.querySelector('main');
    if (target instanceof HTMLElement) target.focus({ preventScroll: true });
  }, [isOpen]);
  // Otherwise Back would undo that, and scroll to where the user was before the panel opened.
  useEffect(() => void (history.scrollRestoration = 'manual'), []);

  const go: Navigation['go'] = (change, how = 'push') => {
    const hash = hashOf({ ...parseAddress(location.hash), ...change });
    const url = hash === '#' ? location.pathname : hash;
    if (how === 'push' && hash !== (location.hash || '#')) history.pushState(null, '', url);
    else history.replaceState(null, '', url);
    follow();
  };
  return { address, go };
}

/** Gives a function that scrolls what the user is at back to where it is now. */
function notePlace(preferred: Element | null): () => void {
  const isInView = (element: Element): boolean => {
    const { top, bottom } = element.getBoundingClientRect();
    return top >= 0 && bottom > 0 && bottom <= innerHeight;
  };
  const anchor = [preferred ?? [], ...document.querySelectorAll('main a')].flat().find(isInView);
  const top = anchor?.getBoundingClientRect().top ?? 0;
  return () => {
    if (anchor?.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - top);
  };
}
