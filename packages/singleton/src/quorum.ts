export const majorityOf = (servers: number) => Math.floor(servers / 2) + 1;

/**
 * Resolves as soon as a majority of `answers` are `wanted`, so that a slow server holds nothing up, or as soon as
 * a majority are not. It then gives all the answers so far. Rejects if a majority did not answer at all.
 */
export function poll<Answer>(answers: Promise<Answer>[], wanted: (answer: Answer) => boolean): Promise<Answer[]> {
  const majority = majorityOf(answers.length);
  const received: Answer[] = [];
  let failures = 0;
  return new Promise((resolve, reject) => {
    const count = () => {
      const ayes = received.filter(wanted).length;
      const allIn = received.length + failures === answers.length;
      if (ayes >= majority || received.length - ayes >= majority || allIn) resolve([...received]);
    };
    for (const answer of answers) {
      answer.then(
        (value) => {
          received.push(value);
          count();
        },
        (error: unknown) => (++failures >= majority ? reject(error) : count()),
      );
    }
  });
}
