const { dataset } = document.documentElement;

export function restoreTheme(): void {
  dataset.theme = withStorage((storage) => storage.getItem('theme')) ?? '';
}

export function switchTheme(): void {
  const isDark = dataset.theme
    ? dataset.theme === 'dark'
    : matchMedia('(prefers-color-scheme: dark)').matches;
  const theme = (dataset.theme = isDark ? 'light' : 'dark');
  withStorage((storage) => storage.setItem('theme', theme));
}

/** A browser that blocks site data throws at any use. */
function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}
