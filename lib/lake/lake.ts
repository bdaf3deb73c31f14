import type { Readable } from "node:stream";
import type { AzureIdentity } from "../model/principal.ts";
import type { StoragePath } from "../model/storage-path.ts";

export interface SasRequest {
  readonly identity: AzureIdentity;
  readonly path: StoragePath;
  readonly scope: "directory" | "file";
  readonly access: "read" | "write";
  readonly expiresAt: number;
  /** The audit event's id, signed in as `scid`. */
  readonly correlationId: string;
}

export interface Sas {
  readonly path: StoragePath;
  /** Percent-encoded, with no leading "?". */
  readonly token: string;
  /** The instant in the token's `se`: whole seconds, never later than was asked for. */
  readonly expiresAt: number;
}

/** Read-only URLs for single files of one directory. */
export interface FileUrls {
  readonly expiresAt: number;
  /** `file` is literal, and relative to the directory. */
  urlOf(file: string): string;
}

export interface Entry {
  /** Literal, and relative to the folder that was opened. */
  readonly path: string;
  readonly isDirectory: boolean;
  readonly size: number;
  readonly modifiedAt: number;
  readonly etag: string;
}

export interface ListOptions {
  readonly recursive?: boolean;
  readonly limit?: number;
  readonly continuation?: string;
  /** Passes over the names in the directory that sort before this one. */
  readonly startFrom?: string;
}

export interface EntryPage {
  readonly entries: readonly Entry[];
  readonly continuation?: string;
}

export interface ByteRange {
  readonly offset: number;
  readonly length?: number;
}

/** One directory tree. Paths are literal and relative, "" is the directory itself, and none can climb out. */
export interface Folder {
  readonly path: StoragePath;
  stat(path: string): Promise<Entry | undefined>;
  /** A directory that does not exist is empty. */
  list(directory: string, options?: ListOptions): Promise<EntryPage>;
  /** Throws NOT_FOUND, as `stream` does. */
  read(path: string, range?: ByteRange): Promise<Buffer>;
  /** With an `etag`, any other version of the file throws ABORTED. */
  stream(path: string, range?: ByteRange, etag?: string): Promise<Readable>;
  /**
   * The file appears whole or not at all. Without `overwrite`, an existing file throws ABORTED, or OUTCOME_UNKNOWN
   * when bytes had to be sent twice, since the first try may be what created it.
   */
  write(path: string, content: Uint8Array | Readable, options?: { overwrite?: boolean }): Promise<void>;
  makeDirectory(path: string): Promise<void>;
  /** False when there was nothing to delete. */
  delete(path: string, options?: { recursive?: boolean }): Promise<boolean>;
}

/** Ids are Entra object ids, or `$superuser`. */
export interface Ownership {
  readonly owner: string;
  readonly group: string;
  /** Such as `rwxr-x---`. A ninth letter of `t` or `T` is the sticky bit; a trailing `+` means named entries or a mask. */
  readonly permissions: string;
}

export interface AclEntry {
  /** A default entry gives no access: new children of the directory inherit it. */
  readonly isDefault: boolean;
  readonly type: "user" | "group" | "mask" | "other";
  /** Empty for the owner, the owning group, the mask and other. */
  readonly id: string;
  /** Such as `r-x`. */
  readonly permissions: string;
}

export interface AccessControl extends Ownership {
  readonly acl: readonly AclEntry[];
}

export interface OwnedEntryPage extends EntryPage {
  readonly entries: readonly (Entry & Ownership)[];
}

/** A directory tree with its POSIX ACLs. Paths are as in `Folder`. */
export interface AclFolder {
  list(directory: string, options?: ListOptions): Promise<OwnedEntryPage>;
  /** Undefined when the path does not exist. */
  getAccessControl(path: string): Promise<AccessControl | undefined>;
  /** Replaces the access and the default entries. Throws NOT_FOUND. */
  setAccessControl(path: string, change: { acl: readonly AclEntry[]; owner?: string; group?: string }): Promise<void>;
}

export interface ValidationRequest {
  readonly identity: AzureIdentity;
  readonly path: StoragePath;
  readonly readOnly: boolean;
}

export interface ValidationResult {
  readonly operation: "HIERARCHICAL_NAMESPACE" | "DELEGATION_KEY" | "LIST" | "READ" | "WRITE" | "DELETE";
  readonly result: "PASS" | "FAIL" | "SKIP";
  /** Why it failed or was skipped. */
  readonly message?: string;
}

/** ADLS Gen2. A path in another cloud throws UNSUPPORTED. */
export interface Lake {
  /** Refuses a whole container. */
  sign(request: SasRequest): Promise<Sas>;
  /** For many files below the directory at `path`. */
  signFiles(request: Omit<SasRequest, "scope" | "access">): Promise<FileUrls>;
  /** The https URL of a place, with no query. */
  urlOf(path: StoragePath, service?: "dfs" | "blob"): string;
  /** Makes the file that a SAS opens out of blocks that were sent to its blob URL. It throws as `Folder.write` does. */
  commitBlocks(sas: Sas, blockIds: readonly string[], options: { overwrite: boolean }): Promise<void>;
  /** For work done for a caller: it can reach only what the SAS opens. */
  open(sas: Sas): Folder;
  /** For the service's own jobs, with the identity's full rights. */
  openAs(identity: AzureIdentity, path: StoragePath): Folder;
  /** For one batch of work. Changing the ACL of a path that the identity does not own needs Storage Blob Data Owner. */
  openAcls(identity: AzureIdentity, path: StoragePath): AclFolder;
  /** Tries what the service needs at a path. Unless `readOnly`, it writes and deletes one small file there. */
  validate(request: ValidationRequest): Promise<ValidationResult[]>;
}
