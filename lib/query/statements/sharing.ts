import type { Call } from "../../call/call.ts";
import { listSecurables } from "../../catalog/read.ts";
import { nameOfPrincipal } from "../../identity/principals.ts";
import { timeOf } from "../../model/clock.ts";
import { createRecipient } from "../../sharing/recipients.ts";
import { getRecipientShares, getShareGrants, updateShareGrants } from "../../sharing/share-grants.ts";
import { createShare, describeContents, updateShare } from "../../sharing/shares.ts";
import { activationLink } from "../../sharing/tokens.ts";
import type { Result } from "../result.ts";
import { partitionsInSql } from "../system/sharing.ts";
import { strings, tabulate } from "../tabulate.ts";
import { fullNameOf, type Handlers, matchesPattern, tolerating } from "./handler.ts";

async function show(call: Call, kind: "share" | "recipient", pattern: string | undefined): Promise<Result> {
  const { items } = await listSecurables(call, kind, []);
  return tabulate(
    { name: "string", created_at: "timestamp", ...strings("created_by", "comment") },
    items
      .map(({ target }) => target.object)
      .filter(({ name }) => matchesPattern(name, pattern))
      .map(({ name, createdAt, createdBy, comment }) => [name, createdAt, createdBy, comment]),
  );
}

export const sharingHandlers: Handlers = {
  createShare: {
    action: "createShare",
    run: (call, { name, comment, ifNotExists }) =>
      tolerating(call, "ALREADY_EXISTS", ifNotExists, () => createShare(call, { name, comment })),
  },
  createRecipient: {
    action: "createRecipient",
    revealsSecret: true,
    run: (call, { name, comment, properties, ifNotExists }, { origin }) =>
      tolerating(call, "ALREADY_EXISTS", ifNotExists, async () => {
        const { recipient, activationCode } = await createRecipient(call, { name, comment, properties });
        const link = activationLink(origin, activationCode);
        return tabulate({ ...strings("name", "activation_link"), token_expiration: "timestamp" }, [
          [recipient.object.name, link, recipient.object.spec.tokens.at(-1)?.expiresAt],
        ]);
      }),
  },
  alterShare: {
    action: "updateShare",
    run: (call, { share, change, object: { on, as, ...terms } }, session) => {
      const isAlias = change === "remove" && on.type === "table" && on.name.length === 2;
      const name = isAlias ? on.name : fullNameOf(session, on);
      const action = change === "alter" ? "update" : change;
      return updateShare(call, share, {}, [{ ...terms, action, kind: on.type, name, sharedAs: as }]);
    },
  },
  grantShare: {
    action: "updateSharePermissions",
    run: (call, { revoke, share, recipient }) =>
      updateShareGrants(call, share, [
        { principal: recipient, add: revoke ? [] : ["SELECT"], remove: revoke ? ["SELECT"] : [] },
      ]),
  },
  showShares: { action: "listShares", metadataRead: true, run: (call, { pattern }) => show(call, "share", pattern) },
  showRecipients: {
    action: "listRecipients",
    metadataRead: true,
    run: (call, { pattern }) => show(call, "recipient", pattern),
  },
  showAllInShare: {
    action: "getShare",
    metadataRead: true,
    run: async (call, { share }) =>
      tabulate(
        {
          ...strings("name", "type", "shared_object"),
          added_at: "timestamp",
          ...strings("added_by", "comment", "partitions", "history_sharing", "status"),
        },
        (await describeContents(call, (await call.permit("get", "share", [share])).target)).map(
          ({ shared, target, isActive }) => [
            shared.sharedAs,
            shared.kind.toUpperCase(),
            target.fullName,
            shared.addedAt,
            shared.addedBy,
            shared.comment,
            partitionsInSql(shared.partitions),
            shared.history ? "ENABLED" : "DISABLED",
            isActive ? "ACTIVE" : "PERMISSION_DENIED",
          ],
        ),
      ),
  },
  showShareGrants: {
    action: "getSharePermissions",
    metadataRead: true,
    run: async (call, { share }) =>
      tabulate(
        strings("recipient", "privilege"),
        (await getShareGrants(call, share)).map(({ principalName }) => [principalName, "SELECT"]),
      ),
  },
  showRecipientGrants: {
    action: "getRecipientSharePermissions",
    metadataRead: true,
    run: async (call, { recipient }) =>
      tabulate(
        strings("share", "privilege"),
        (await getRecipientShares(call, recipient)).map(({ fullName }) => [fullName, "SELECT"]),
      ),
  },
  describeShare: {
    action: "getShare",
    metadataRead: true,
    run: async (call, { share }) => {
      const { name, ownerId, createdAt, createdBy, comment } = (await call.permit("get", "share", [share])).target
        .object;
      return tabulate({ ...strings("name", "owner"), created_at: "timestamp", ...strings("created_by", "comment") }, [
        [name, await nameOfPrincipal(call.reader, ownerId), createdAt, createdBy, comment],
      ]);
    },
  },
  describeRecipient: {
    action: "getRecipient",
    metadataRead: true,
    run: async (call, { recipient }) => {
      const { object } = (await call.permit("get", "recipient", [recipient])).target;
      const token = object.spec.tokens.at(-1);
      const facts = {
        recipient_name: object.name,
        recipient_id: object.id,
        authentication_type: "TOKEN",
        owner: await nameOfPrincipal(call.reader, object.ownerId),
        created_at: timeOf(object.createdAt),
        created_by: object.createdBy,
        updated_at: timeOf(object.updatedAt),
        updated_by: object.updatedBy,
        comment: object.comment,
        properties: object.properties && JSON.stringify(object.properties),
        allowed_ip_addresses: object.spec.allowedAddresses.join(", ") || undefined,
        active_token_id: token?.id,
        active_token_expiration: timeOf(token?.expiresAt),
        activated_at: timeOf(token?.activatedAt),
      };
      return tabulate(strings("info_name", "info_value"), Object.entries(facts));
    },
  },
};
