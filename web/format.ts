// Sizes and percentages come from src/inspect/figures.ts, which the commands use too.
import { percentFull, quantityText, sizeText } from '../src/inspect/figures.js';

export { percentFull, quantityText, sizeText };

export type Tone = 'good' | 'busy' | 'warn' | 'bad' | 'plain';

const KIND_WORDS: Readonly<Record<string, string>> = {
  PersistentVolumeClaim: 'Claim',
  PersistentVolume: 'Volume',
  VolumeAttachment: 'Attachment',
  StorageClass: 'Class',
  VolumeMove: 'Move',
};

export function kindText(kind: string): string {
  return KIND_WORDS[kind] ?? kind;
}

export function countText(count: number): string {
  return count.toLocaleString('en');
}

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${countText(count)} ${count === 1 ? one : many}`;
}

export function spanText(seconds: number): string {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172_800) return `${Math.round(seconds / 3600)} h`;
  return seconds < 365 * 86_400 ? `${Math.round(seconds / 86_400)} days` : 'over a year';
}

/** With the date, unless it is today. */
export function timeText(atMs: number): string {
  const time = new Date(atMs);
  return time.toDateString() === new Date().toDateString()
    ? time.toLocaleTimeString()
    : time.toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });
}

export function severityTone(severity: string): Tone {
  return severity === 'Critical' ? 'bad' : 'warn';
}

export function fillTone(percent: number): Tone {
  if (percent >= 90) return 'bad';
  return percent >= 80 ? 'warn' : 'busy';
}
