import type { TokenCredential } from "@azure/identity";
import type { Pipeline, UserDelegationKey } from "@azure/storage-file-datalake";
import { type Clock, HOUR, SECOND } from "../model/clock.ts";
import { invalid } from "../model/errors.ts";
import { andThen, type Eventually } from "../model/eventually.ts";
import type { AzureIdentity } from "../model/principal.ts";
import { type AzurePlace, childPath, rootOf, type StoragePath } from "../model/storage-path.ts";
import { type Clients, clientsOn, createPipeline, encodedPathOf, loadSdk, originOf, placeOf } from "./azure-clients.ts";
import { attempting, explainingFailure } from "./azure-errors.ts";
import { azureAclFolder, azureFolder, writeOptions } from "./azure-folder.ts";
import { CLOCK_SKEW, DelegationKeyCache, type FetchKey, MAX_SAS_LIFE } from "./delegation-keys.ts";
import type { Lake, Sas, SasRequest } from "./lake.ts";
import { withQuickReads } from "./quick-acls.ts";
import { type Signer, signerOfTerms } from "./sas-terms.ts";
import { validateStorage } from "./validate.ts";

export interface AzureLakeOptions {
  readonly credentialFor: (identity: AzureIdentity) => TokenCredential;
  readonly clock: Clock;
  /** The origin of the local lake, which then gets every request. */
  readonly endpoint?: string;
}

/** Pinned, so that an SDK upgrade cannot change what is signed. */
const SAS_VERSION = "2023-11-03";

/** Spark commits by renaming (m). Nothing may change an owner (o) or an ACL (p). A file is written only in blocks. */
const LETTERS = {
  directory: { read: "rl", write: "racwdlm" },
  file: { read: "r", write: "w" },
} as const;

function nameOf(identity: AzureIdentity): string {
  if (identity.type === "service") return identity.type;
  if (identity.type === "managed_identity") return `${identity.type} ${identity.resourceId}`;
  return `${identity.type} ${identity.tenantId} ${identity.clientId} ${identity.secretName}`;
}

function remembered<T>(known: Map<string, T>, name: string, make: () => T): T {
  if (!known.has(name)) known.set(name, make());
  return known.get(name) as T;
}

interface Terms {
  readonly key: UserDelegationKey;
  readonly startsAt: number;
  readonly expiresAt: number;
  readonly sign: Signer;
}

const inWholeSeconds = (time: number): number => Math.floor(time / SECOND) * SECOND;

export function createAzureLake({ credentialFor, clock, endpoint }: AzureLakeOptions): Lake {
  const clientsByIdentity = new Map<string, Promise<Clients>>();
  /** By identity, then by account. `latest` is by letters, which tell the scope too. */
  const signing = new Map<string, Map<string, { keys: DelegationKeyCache; latest: Map<string, Terms> }>>();
  let sasPipeline: Promise<Pipeline> | undefined;

  const clientsOf = (identity: AzureIdentity): Promise<Clients> =>
    remembered(clientsByIdentity, nameOf(identity), () =>
      clientsOn(createPipeline(explainingFailure(credentialFor(identity), identity), endpoint)),
    );

  function clientsWith(sas: Sas): Promise<Clients> {
    sasPipeline ??= createPipeline(undefined, endpoint);
    return clientsOn(sasPipeline, sas.token);
  }

  const keyFetcher =
    (identity: AzureIdentity, path: StoragePath): FetchKey =>
    async (startsOn, expiresOn) => {
      const place = placeOf(path);
      const service = (await clientsOf(identity)).service(place);
      return attempting("get a delegation key for", originOf(place, "dfs"), () =>
        service.getUserDelegationKey(startsOn, expiresOn),
      );
    };

  async function signerFromSdk(request: SasRequest, key: UserDelegationKey, startsAt: number, expiresAt: number) {
    const sdk = await loadSdk();
    const { account, container, path } = placeOf(request.path);
    const isDirectory = request.scope === "directory";
    const permissions = isDirectory ? sdk.DirectorySASPermissions : sdk.DataLakeSASPermissions;
    const token = sdk.generateDataLakeSASQueryParameters(
      {
        version: SAS_VERSION,
        fileSystemName: container,
        pathName: path,
        isDirectory,
        permissions: permissions.parse(LETTERS[request.scope][request.access]),
        startsOn: new Date(Math.max(startsAt, key.signedStartsOn.getTime())),
        expiresOn: new Date(expiresAt),
        protocol: endpoint ? undefined : sdk.SASProtocol.Https,
        // A link to a file must not open as a page, whatever type its writer gave it.
        contentDisposition: !isDirectory && request.access === "read" ? "attachment" : undefined,
      },
      key,
      account,
    );
    return signerOfTerms(token.toString(), key.value, account);
  }

  /** A SAS holds whole seconds, so all that one second's requests ask for alike share their terms. */
  function termsFor(request: SasRequest, { account, suffix, path }: AzurePlace): Eventually<Terms> {
    // Given an empty path, the SDK would sign for the whole container.
    if (path === "") {
      throw invalid(`No credential is issued for the whole container '${request.path}'. Name a folder in it.`);
    }
    const now = clock();
    const [startsAt, expiresAt] = [inWholeSeconds(now - CLOCK_SKEW), inWholeSeconds(request.expiresAt)];
    if (!(expiresAt <= now + MAX_SAS_LIFE))
      throw invalid(`A credential can live ${MAX_SAS_LIFE / HOUR} hours at most.`);

    const { keys, latest } = remembered(
      remembered(signing, nameOf(request.identity), () => new Map()),
      `${account}.${suffix}`,
      () => ({ keys: new DelegationKeyCache(keyFetcher(request.identity, request.path), clock), latest: new Map() }),
    );
    const letters = LETTERS[request.scope][request.access];
    return andThen(keys.validUntil(expiresAt), (key) => {
      const known = latest.get(letters);
      if (known?.key === key && known.startsAt === startsAt && known.expiresAt === expiresAt) return known;
      return signerFromSdk(request, key, startsAt, expiresAt).then((sign) => {
        const terms = { key, startsAt, expiresAt, sign };
        latest.set(letters, terms);
        return terms;
      });
    });
  }

  function urlOf(path: StoragePath, service: "dfs" | "blob" = "dfs"): string {
    const place = placeOf(path);
    return `${endpoint ? `${endpoint}/${place.account}` : originOf(place, service)}/${encodedPathOf(place)}`;
  }

  return {
    async sign(request) {
      const place = placeOf(request.path);
      return andThen(termsFor(request, place), ({ sign, expiresAt }) => ({
        path: request.path,
        token: sign(place.container, place.path, request.correlationId),
        expiresAt,
      }));
    },
    async signFiles(request) {
      const { path: folder, correlationId } = request;
      const [place, folderUrl] = [placeOf(folder), urlOf(folder)];
      const { sign, expiresAt } = await termsFor({ ...request, scope: "file", access: "read" }, place);
      return {
        expiresAt,
        urlOf(file) {
          const below = childPath(folder, file).slice(folder.length);
          const token = sign(place.container, place.path + below, correlationId);
          return `${folderUrl}${encodeURIComponent(below).replaceAll("%2F", "/")}?${token}`;
        },
      };
    },
    urlOf,
    async commitBlocks(sas, blockIds, { overwrite }) {
      const blob = (await clientsWith(sas)).blob(placeOf(sas.path));
      await attempting("write", sas.path, () => blob.commitBlockList([...blockIds], writeOptions(overwrite)));
    },
    open: (sas) => azureFolder(sas.path, () => clientsWith(sas)),
    openAs: (identity, path) => azureFolder(path, () => clientsOf(identity)),
    openAcls: (identity, path) =>
      withQuickReads(
        azureAclFolder(path, () => clientsOf(identity)),
        explainingFailure(credentialFor(identity), identity),
        (relative) => urlOf(childPath(path, relative)),
      ),
    async validate({ identity, path, readOnly }) {
      const probes = {
        folder: azureFolder(path, () => clientsOf(identity)),
        fetchDelegationKey: () => keyFetcher(identity, path)(new Date(clock() - CLOCK_SKEW), new Date(clock() + HOUR)),
        // Only such an account has ACLs, and reading one needs no role beyond the container.
        requireNamespace: () => azureAclFolder(rootOf(path), () => clientsOf(identity)).getAccessControl(""),
      };
      return validateStorage(probes, readOnly);
    },
  };
}
