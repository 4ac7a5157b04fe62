import { isRecord, member, parseJson } from '../base/json.js';

/** The API server stores no object above a few MiB, so a longer line is not from it. */
export const LONGEST_FRAME = 32 * 1024 * 1024;

const frameTypes = ['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK', 'ERROR'] as const;

export interface Frame {
  readonly type: (typeof frameTypes)[number];
  readonly object: Record<string, unknown>;
}

/** A line of a watch is no frame. The message never quotes it, since it may be a Secret. */
export class FrameError extends Error {
  override readonly name = 'FrameError';
}

/** Cuts a watch's body into frames. A line that the stream ends in the middle of is never given. */
export class FrameReader {
  #partial = '';

  *push(chunk: string): Generator<Frame> {
    let start = 0;
    for (let end = chunk.indexOf('\n'); end >= 0; end = chunk.indexOf('\n', start)) {
      const line = this.#partial + chunk.slice(start, end);
      this.#partial = '';
      start = end + 1;
      checkLength(line);
      if (line.trim()) yield parseFrame(line);
    }
    this.#partial += chunk.slice(start);
    checkLength(this.#partial);
  }
}

function checkLength(line: string): void {
  if (line.length > LONGEST_FRAME) throw new FrameError('a watch event is over 32 MiB long');
}

function parseFrame(line: string): Frame {
  const parsed = parseJson(line);
  if (parsed === undefined) throw new FrameError('a watch event is not JSON');
  const type = frameTypes.find((known) => known === member(parsed, 'type'));
  const object = member(parsed, 'object');
  if (!type || !isRecord(object) || !isIdentified(type, object.metadata)) {
    throw new FrameError('a watch event lacks its type, its object, its name or its version');
  }
  return { type, object };
}

/** A watch that resumed from an empty version would start at the present, and miss deletions. */
function isIdentified(type: Frame['type'], metadata: unknown): boolean {
  const has = (field: string): boolean => {
    const value = member(metadata, field);
    return typeof value === 'string' && value !== '';
  };
  return type === 'ERROR' || (has('resourceVersion') && (type === 'BOOKMARK' || has('name')));
}
