export const httpStatusOf = {
  INVALID_PARAMETER_VALUE: 400,
  FAILED_PRECONDITION: 400,
  /** A name is taken. Unity Catalog answers that with 400. */
  ALREADY_EXISTS: 400,
  QUOTA_EXCEEDED: 400,
  UNSUPPORTED: 400,
  UNAUTHENTICATED: 401,
  PERMISSION_DENIED: 403,
  NOT_FOUND: 404,
  /** A race was lost, or a stated precondition no longer holds. */
  ABORTED: 409,
  REQUEST_TOO_LARGE: 413,
  RESOURCE_EXHAUSTED: 429,
  /** A write may or may not have been applied. */
  OUTCOME_UNKNOWN: 500,
  INTERNAL: 500,
  /** Clients retry this for minutes, so it is never used for a lasting fault. */
  TEMPORARILY_UNAVAILABLE: 503,
} as const;

export type ErrorCode = keyof typeof httpStatusOf;

export interface ErrorDetails {
  /** The kind of object concerned, from which the wire dialects build codes such as TABLE_NOT_FOUND. */
  readonly subject?: string;
  /** A finer cause, for the protocols that name one. */
  readonly reason?: string;
  readonly retryAfterSeconds?: number;
  readonly cause?: unknown;
}

/** An expected failure. Its message goes to the caller and the audit trail, and names the cause and the remedy. */
export class ServiceError extends Error {
  readonly code: ErrorCode;
  readonly details: ErrorDetails;

  constructor(code: ErrorCode, message: string, details: ErrorDetails = {}) {
    // A refusal is an everyday answer, and capturing a stack would cost more than deciding it.
    const { stackTraceLimit } = Error;
    if (httpStatusOf[code] < 500) Error.stackTraceLimit = 0;
    super(message);
    Error.stackTraceLimit = stackTraceLimit;
    this.code = code;
    this.details = details;
  }
}

export const invalid = (message: string): ServiceError => new ServiceError("INVALID_PARAMETER_VALUE", message);

export const failedPrecondition = (message: string): ServiceError => new ServiceError("FAILED_PRECONDITION", message);

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is ServiceError {
  return error instanceof ServiceError && codes.includes(error.code);
}

/** For `catch`: these failures give undefined, and any other is thrown again. */
export const ignoring =
  (...codes: ErrorCode[]) =>
  (error: unknown): undefined => {
    if (!hasCode(error, ...codes)) throw error;
  };
