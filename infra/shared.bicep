@export()
@description('An existing storage account with a hierarchical namespace.')
@sealed()
type lake = {
  @description('The resource id of the storage account.')
  id: string

  @description('Limits the data role and the events to these containers. Leave it out for the whole account.')
  @minLength(1)
  @maxLength(25)
  containers: string[]?

  @description('Grants Storage Blob Data Reader in place of Storage Blob Data Contributor.')
  readOnly: bool?

  @description('The name of the system topic that the account already has. It needs a system-assigned identity.')
  systemTopic: string?
}

@export()
var roles = {
  eventGridDataSender: 'd5a91429-5739-47e2-a06b-3470a27159e7'
  keyVaultSecretsOfficer: 'b86a8fe4-44ce-4948-aee5-eccb2c155cd7'
  monitoringMetricsPublisher: '3913510d-42f4-4e42-8a64-420c390055eb'
  storageBlobDataContributor: 'ba92f5b4-2d11-453d-a403-e96b0029c9fe'
  storageBlobDataOwner: 'b7e6dc6d-f1e8-4753-8033-0f276bb0955b'
  storageBlobDataReader: '2a2b9908-6ea1-4ae2-8e65-a410df84e7d1'
  storageBlobDelegator: 'db58b8e5-c6ad-4a2a-8342-4190687cbf4a'
  storageQueueDataContributor: '974c5e8b-45b9-4653-ba55-5f855dd0fb88'
  storageQueueDataMessageSender: 'c6a89b2d-59bc-44d0-9896-0f6e12d7b80a'
  storageTableDataContributor: '0a9a7e1f-b9d0-4cc4-a60d-0319b160aaa3'
}

@export()
@description('The container of host storage that holds the deployed zip.')
var packageContainer = 'packages'

@export()
var eventStorage = {
  deadLetters: 'dead-letters'
  queue: 'storage-events'
}

@export()
func subscriptionOf(id string) string => split(id, '/')[2]

@export()
func groupOf(id string) string => split(id, '/')[4]

@export()
func nameOf(id string) string => split(id, '/')[8]
