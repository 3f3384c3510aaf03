// A second press that comes too soon. By then the first has moved on, so it would hit the next span or document.

import { say } from './messages.js';

const WITHIN = 600; // milliseconds
const NEARBY = 10; // pixels
let last = null;

export function isBounce(name, { timeStamp, clientX = 0, clientY = 0 }) {
  const again = last?.name === name && timeStamp - last.timeStamp < WITHIN;
  if (again && Math.hypot(clientX - last.clientX, clientY - last.clientY) < NEARBY) {
    say('A second press so soon after the first was passed over.');
    return true;
  }
  last = { name, timeStamp, clientX, clientY };
  return false;
}
