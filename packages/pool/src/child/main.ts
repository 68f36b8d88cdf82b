// The program that a local process runs.
import { loadTaskModule } from '@drover/core';
import { serve } from './serve.js';

void serve(loadTaskModule);
