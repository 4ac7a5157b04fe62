import { counted, countText, type Tone } from '../format.js';
import type { Model } from '../live/model.js';

export interface Verdict {
  readonly tone: Tone;
  readonly title: string;
  readonly note: string;
}

/** The answer to "does anything need me?". It is green only if all was read, and lately. */
export function verdictOf({ head, concerns, volumes, outage }: Model): Verdict {
  const found = `${counted(concerns.size, 'thing needs', 'things need')} action`;
  if (outage) {
    const note = `At the last data, ${concerns.size > 0 ? found.replace(/needs?/, 'needed') : 'nothing needed action'}.`;
    const title = 'Unknown whether anything needs action';
    return { tone: 'plain', title, note: head ? note : 'Nothing has been read yet.' };
  }
  if (!head) return { tone: 'plain', title: 'Reading the cluster…', note: 'This takes a moment.' };
  const isPartial = head.gaps.length > 0;
  if (concerns.size > 0) {
    const critical = [...concerns.values()].filter((it) => it.severity === 'Critical').length;
    const parts = [
      critical > 0 && `${countText(critical)} critical`,
      critical < concerns.size && counted(concerns.size - critical, 'warning'),
    ];
    const note = `${parts.filter(Boolean).join(' and ')}.${isPartial ? ' There may be more.' : ''}`;
    return { tone: critical > 0 ? 'bad' : 'warn', title: found, note };
  }
  if (isPartial) {
    const note = 'Not everything could be read, so there may be more.';
    return { tone: 'plain', title: 'Nothing that could be read needs action', note };
  }
  const note = `Checked ${counted(volumes.size, 'claim')} and ${counted(head.drivers.length, 'driver')}.`;
  const mounted = [...volumes.values()].filter(({ isMounted }) => isMounted);
  const unmeasured = mounted.filter(({ sizeBytes }) => sizeBytes === undefined).length;
  if (unmeasured === 0) return { tone: 'good', title: 'Nothing needs action', note };
  // Some never have figures, such as block volumes, so only a lack of all takes the green away.
  return {
    tone: unmeasured < mounted.length ? 'good' : 'plain',
    title: 'Nothing needs action',
    note: `${note} ${counted(unmeasured, 'mounted volume has', 'mounted volumes have')} no figures, and could be full.`,
  };
}
