/** A repeatable stream of choices: a counter, scrambled. */
export class Random {
  #counter;
  #salt;

  constructor(seed) {
    this.#counter = 0;
    this.#salt = scramble(scramble(seed) + 1);
  }

  #word() {
    return scramble(scramble(++this.#counter) ^ this.#salt);
  }

  fraction() {
    return this.#word() / 2 ** 32;
  }

  chance(probability) {
    return this.fraction() < probability;
  }

  /** Both ends included. */
  between(low, high) {
    return low + Math.floor(this.fraction() * (high - low + 1));
  }

  pick(items) {
    return items[this.between(0, items.length - 1)];
  }

  hex(digits) {
    let text = "";
    while (text.length < digits) text += this.#word().toString(16).padStart(8, "0");
    return text.slice(0, digits);
  }
}

function scramble(word) {
  let mixed = word;
  for (let round = 0; round < 3; round++) mixed = Math.imul(mixed ^ (mixed >>> 15), 0x2c9277b5) + 0x3d4f1a6b;
  return (mixed ^ (mixed >>> 16)) >>> 0;
}
