import { defineTask } from 'drovermq';

export const countPrimes = defineTask({
  name: 'count-primes',
  run(below: number) {
    let count = 0;
    for (let candidate = 2; candidate < below; candidate++) {
      let divisor = 2;
      while (divisor * divisor <= candidate && candidate % divisor !== 0) divisor++;
      if (divisor * divisor > candidate) count++;
    }
    return { count, pid: process.pid };
  },
});

export const convert = defineTask({
  name: 'convert',
  backoff: '100ms',
  run(_, ctx) {
    if (ctx.attempt > 1) return `converted at attempt ${ctx.attempt}`;
    console.error('the converter is out of memory');
    return process.exit(137);
  },
});
