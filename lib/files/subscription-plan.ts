// The Event Grid subscription that a container needs, as a request to Azure and as commands for a person.
import { hash } from "node:crypto";
import { z } from "zod";
import { failedPrecondition } from "../model/errors.ts";
import type { Settings } from "../model/settings.ts";
import type { Echoed } from "../model/specs.ts";
import type { AzurePlace } from "../model/storage-path.ts";
import { accountIdAmong } from "./resource-manager.ts";

const FUNCTION_NAME = "storageEvents";
const EVENT_TYPES = ["Blob", "Directory"].flatMap((what) =>
  ["Created", "Deleted", "Renamed"].map((how) => `Microsoft.Storage.${what}${how}`),
);

/** Where Databricks' clients say that the storage account is. */
const queueOption = z.object({
  file_event_queue: z.object({
    managed_aqs: z.object({ subscription_id: z.guid(), resource_group: z.string().regex(/^[\w().-]{0,89}[\w()-]$/) }),
  }),
});

export interface SubscriptionPlan {
  /** Undefined when nothing says which subscription and resource group hold the account. */
  readonly resourceId?: string;
  readonly properties: object;
  readonly commands: readonly string[];
}

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

const accountIdIn = (group: string, account: string): string =>
  `${group}/providers/Microsoft.Storage/storageAccounts/${account}`;

function accountIdOf({ storageAccounts }: Settings, account: string, echoed: Echoed | undefined): string | undefined {
  const named = queueOption.safeParse(echoed).data?.file_event_queue.managed_aqs;
  return (
    accountIdAmong(storageAccounts, account) ??
    (named && accountIdIn(`/subscriptions/${named.subscription_id}/resourceGroups/${named.resource_group}`, account))
  );
}

/** A queue is in the function app's resource group, and Event Grid reaches it as the system topic's identity. */
function deliveryTo(functionAppId: string, queueUrl: string | undefined): { properties: object; flags: string } {
  if (!queueUrl) {
    const resourceId = `${functionAppId}/functions/${FUNCTION_NAME}`;
    return {
      properties: { destination: { endpointType: "AzureFunction", properties: { resourceId, maxEventsPerBatch: 50 } } },
      flags: `--endpoint-type azurefunction --endpoint ${quoted(resourceId)} --max-events-per-batch 50`,
    };
  }
  const { hostname, pathname } = new URL(queueUrl);
  const queueName = pathname.slice(1);
  const resourceId = accountIdIn(functionAppId.split("/", 5).join("/"), hostname.split(".")[0] ?? "");
  const destination = { endpointType: "StorageQueue", properties: { resourceId, queueName } };
  return {
    properties: { deliveryWithResourceIdentity: { identity: { type: "SystemAssigned" }, destination } },
    flags:
      "--delivery-identity systemassigned --delivery-identity-endpoint-type storagequeue " +
      `--delivery-identity-endpoint ${quoted(`${resourceId}/queueservices/default/queues/${queueName}`)}`,
  };
}

/**
 * It covers the whole container, since a narrower filter would miss files that are renamed out of a location. Made
 * on the account, it joins the account's system topic, which Azure creates if there is none.
 */
export function planSubscription(
  settings: Settings,
  { account, container }: AzurePlace,
  echoed?: Echoed,
): SubscriptionPlan {
  const { functionAppId, eventQueueUrl } = settings;
  if (!functionAppId) {
    throw failedPrecondition(
      "Set LAKEWARDEN_FUNCTION_APP_ID to the function app's resource id, so that events can reach it.",
    );
  }
  const name = `lakewarden-${hash("sha256", `${functionAppId.toLowerCase()} ${container}`).slice(0, 20)}`;
  const subjectBeginsWith = `/blobServices/default/containers/${container}/`;
  const accountId = accountIdOf(settings, account, echoed);
  const source = accountId
    ? quoted(accountId)
    : `"$(az storage account show --name ${account} --query id --output tsv)"`;
  const delivery = deliveryTo(functionAppId, eventQueueUrl);
  return {
    resourceId: accountId && `${accountId}/providers/Microsoft.EventGrid/eventSubscriptions/${name}`,
    properties: {
      ...delivery.properties,
      eventDeliverySchema: "EventGridSchema",
      filter: { subjectBeginsWith, includedEventTypes: EVENT_TYPES },
    },
    commands: [
      `az eventgrid event-subscription create --name ${name} --source-resource-id ${source} ${delivery.flags} ` +
        `--subject-begins-with ${subjectBeginsWith} --included-event-types ${EVENT_TYPES.join(" ")}`,
    ],
  };
}
