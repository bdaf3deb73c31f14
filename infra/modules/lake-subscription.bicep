import { eventStorage, groupOf, nameOf, subscriptionOf } from '../shared.bicep'

param suffix string
param topicName string

@description('Empty for the whole account.')
param containers string[]
param eventStorageId string
param functionAppId string

@description('Event Grid cannot call a function behind a private endpoint.')
param throughQueue bool

var functionName = 'storageEvents'

resource topic 'Microsoft.EventGrid/systemTopics@2022-06-15' existing = {
  name: topicName
}

resource events 'Microsoft.EventGrid/systemTopics/eventSubscriptions@2022-06-15' = {
  parent: topic
  name: 'lakewarden-${suffix}'
  properties: {
    eventDeliverySchema: 'EventGridSchema'
    destination: throughQueue
      ? null
      : {
          endpointType: 'AzureFunction'
          properties: {
            resourceId: resourceId(
              subscriptionOf(functionAppId),
              groupOf(functionAppId),
              'Microsoft.Web/sites/functions',
              nameOf(functionAppId),
              functionName
            )
            maxEventsPerBatch: 50
            preferredBatchSizeInKilobytes: 128
          }
        }
    deliveryWithResourceIdentity: throughQueue
      ? {
          identity: { type: 'SystemAssigned' }
          destination: {
            endpointType: 'StorageQueue'
            properties: { resourceId: eventStorageId, queueName: eventStorage.queue }
          }
        }
      : null
    deadLetterWithResourceIdentity: {
      identity: { type: 'SystemAssigned' }
      deadLetterDestination: {
        endpointType: 'StorageBlob'
        properties: { resourceId: eventStorageId, blobContainerName: eventStorage.deadLetters }
      }
    }
    filter: {
      includedEventTypes: map(
        ['BlobCreated', 'BlobDeleted', 'BlobRenamed', 'DirectoryCreated', 'DirectoryDeleted', 'DirectoryRenamed'],
        type => 'Microsoft.Storage.${type}'
      )
      advancedFilters: empty(containers)
        ? []
        : [
            {
              operatorType: 'StringBeginsWith'
              key: 'subject'
              values: map(containers, container => '/blobServices/default/containers/${container}/')
            }
          ]
    }
  }
}
