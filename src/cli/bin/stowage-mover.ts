#!/usr/bin/env node
import { mover } from '../../mover/main.js';
import { runMain } from '../main.js';

await runMain('stowage-mover', () => mover(process.argv.slice(2)));
