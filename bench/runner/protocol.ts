/** What the runner asks of a fresh process. */
export interface Assignment {
  /** The URL of the scenario's module. */
  file: string;
  scenario: string;
  contender: string;
  port: number;
  scale: number;
  /** Where to write a CPU profile of the measured part. Asks for Redis's command statistics too. */
  profile?: string;
}

export type Figures = Record<string, number>;

export interface Outcome {
  figures: Figures;
  /** Lines for whoever is tuning. */
  notes: string[];
}
