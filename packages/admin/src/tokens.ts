import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { checkChoice, checkIdentifier, checkOptions, DroverError } from '@drover/core';
import type { Engine } from '@drover/engine';
import { readTime, TokenStore } from '@drover/engine/admin';
import { ROLES, type Role, type TokenAdmin, type TokenInfo } from './api/fleet.js';

interface TokenRecord {
  name: string;
  role: Role;
  createdAt: number;
  sha256: string;
}

/** 256 random bits, and then its name, by which its record is found. */
const TOKEN = /^drover_[\da-f]{64}([\w-]{1,700})$/;

// A slow hash protects guessable secrets, which these are not.
const digest = (token: string) => createHash('sha256').update(token).digest();
const toInfo = ({ name, role, createdAt }: TokenRecord): TokenInfo => ({ name, role, createdAt: new Date(createdAt) });

export function createTokenAdmin(engine: Engine): TokenAdmin {
  const store = new TokenStore(engine);
  return {
    async create(options) {
      checkOptions(options, ['name', 'role'], 'the options of tokens.create');
      const name = checkIdentifier(options.name, "The token's name");
      const role = checkChoice(options.role, ROLES, 'role');
      const token = `drover_${randomBytes(32).toString('hex')}${Buffer.from(name).toString('base64url')}`;
      const record = { name, role, createdAt: await readTime(engine), sha256: digest(token).toString('hex') };
      if (await store.add(name, JSON.stringify(record))) return { ...toInfo(record), token };
      throw new DroverError('CONFLICT', `There is a token named "${name}" already. Revoke it, or choose another name.`);
    },
    async list() {
      const tokens = (await store.all()).map((json) => toInfo(JSON.parse(json) as TokenRecord));
      return tokens.sort((a, b) => a.name.localeCompare(b.name));
    },
    async revoke(name) {
      if (await store.get(checkIdentifier(name, "The token's name"))) return store.remove(name);
      throw new DroverError('NOT_FOUND', 'There is no token of that name.');
    },
    async verify(token) {
      const name = TOKEN.exec(token)?.[1];
      const json = name && (await store.get(Buffer.from(name, 'base64url').toString()));
      const record = json ? (JSON.parse(json) as TokenRecord) : undefined;
      return record && timingSafeEqual(digest(token), Buffer.from(record.sha256, 'hex')) ? toInfo(record) : undefined;
    },
  };
}
