import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { checkBoolean, checkChoice, checkIdentifier, checkOptions, DroverError } from '@drover/core';
import type { Engine } from '@drover/engine';
import { readTime, TokenStore } from '@drover/engine/admin';
import { ROLES, type Role, type TokenAdmin, type TokenInfo } from './api/fleet.js';

interface TokenRecord {
  name: string;
  role: Role;
  data?: false;
  createdAt: number;
  sha256: string;
}

/** 256 random bits, and then its name, by which its record is found. */
const TOKEN = /^drover_[\da-f]{64}([\w-]{1,700})$/;

/**
 * A release that ignores `data` hashes the token alone, so it refuses one that has it, yet knows that a token exists and
 * stays shut. A slow hash protects guessable secrets, which these are not.
 */
function digest(token: string, { data }: Pick<TokenRecord, 'data'>): Buffer {
  return createHash('sha256')
    .update(data === false ? `no data ${token}` : token)
    .digest();
}

function toInfo({ name, role, data, createdAt }: TokenRecord): TokenInfo {
  return { name, role, ...(data === false && { data }), createdAt: new Date(createdAt) };
}

export function createTokenAdmin(engine: Engine): TokenAdmin {
  const store = new TokenStore(engine);
  return {
    async create(options) {
      checkOptions(options, ['name', 'role', 'data'], 'the options of tokens.create');
      const name = checkIdentifier(options.name, "The token's name");
      const role = checkChoice(options.role, ROLES, 'role');
      const reach = options.data === undefined || checkBoolean(options.data, 'data') ? {} : { data: false as const };
      const token = `drover_${randomBytes(32).toString('hex')}${Buffer.from(name).toString('base64url')}`;
      const sha256 = digest(token, reach).toString('hex');
      const record = { name, role, ...reach, createdAt: await readTime(engine), sha256 };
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
      const isValid = record && timingSafeEqual(digest(token, record), Buffer.from(record.sha256, 'hex'));
      return isValid ? toInfo(record) : undefined;
    },
  };
}
