import { groupOf, lake, nameOf, roles, subscriptionOf } from '../shared.bicep'

param suffix string
param location string
param account lake

@description('The identity that signs for this lake.')
param principalId string
param workspaceId string
param actionGroupId string
param eventStorageName string
param functionAppId string
param throughQueue bool
param subscribe bool

var accountName = nameOf(account.id)

module access 'lake-access.bicep' = {
  scope: resourceGroup(subscriptionOf(account.id), groupOf(account.id))
  name: 'access-${accountName}-${suffix}'
  params: { suffix: suffix, account: account, principalId: principalId, workspaceId: workspaceId }
}

module topic 'lake-topic.bicep' = {
  scope: resourceGroup(subscriptionOf(account.id), groupOf(account.id))
  name: 'topic-${accountName}-${suffix}'
  params: { suffix: suffix, account: account, location: access.outputs.location, actionGroupId: actionGroupId }
}

resource eventStorage 'Microsoft.Storage/storageAccounts@2023-05-01' existing = {
  name: eventStorageName
}

// Event Grid refuses a subscription if these roles are only on the container and the queue.
resource delivery 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for role in [roles.storageBlobDataContributor, roles.storageQueueDataMessageSender]: {
    scope: eventStorage
    name: guid(eventStorage.id, account.id, role)
    properties: {
      principalId: topic.outputs.principalId
      principalType: 'ServicePrincipal'
      roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', role)
    }
  }
]

module events 'lake-subscription.bicep' = if (subscribe) {
  scope: resourceGroup(subscriptionOf(account.id), groupOf(account.id))
  name: 'events-${accountName}-${suffix}'
  params: {
    suffix: suffix
    topicName: topic.outputs.name
    containers: account.?containers ?? []
    eventStorageId: eventStorage.id
    functionAppId: functionAppId
    throughQueue: throughQueue
  }
  dependsOn: [delivery]
}

func regionName(text string) string => toLower(replace(text, ' ', ''))

var region = access.outputs.location

output warning string = !access.outputs.hierarchical
  ? '${accountName} has no hierarchical namespace, so no SAS can be limited to one of its directories. Upgrade the account to Data Lake Storage.'
  : regionName(region) != regionName(location)
      ? '${accountName} is in ${region} and Lakewarden in ${location}. Whatever Lakewarden reads from it is slower and billed as transfer between regions.'
      : ''
