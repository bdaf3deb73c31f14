targetScope = 'subscription'

import { lake } from 'shared.bicep'

@minLength(1)
@maxLength(64)
param environmentName string

@description('A region that offers the Flex Consumption plan. Choose the one that holds your data.')
param location string

// The preprovision hook sets these two. Without defaults, `azd up` would ask for them before it runs the hook.
@description('The application id of the app registration.')
param clientId string = ''

@description('Object ids of the first admins, separated by commas.')
param admins string = ''

@description('Existing storage accounts to govern.')
param lakes lake[] = []

@description('Puts the app and everything it stores behind private endpoints.')
param privateNetwork bool = false

@description('The address range of the private network: a /23 or larger.')
param addressSpace string = '10.80.0.0/23'

@description('0 for serverless Cosmos DB, or the autoscale ceiling of each container in RU/s, in steps of 1000.')
@minValue(0)
param cosmosMaxThroughput int = 0

@description('Every busy instance reads the metastore\'s head record, so few instances serve better than many.')
@minValue(1)
@maxValue(1000)
param maximumInstances int = 10

@description('Instances kept warm for HTTP requests.')
@minValue(0)
param alwaysReadyInstances int = 0

@description('The percentage of requests that are traced. 0 turns tracing off.')
@minValue(0)
@maxValue(100)
param tracePercent int = 5

@description('Where alerts are sent.')
param alertEmail string = ''

@description('A Hive metastore to show as the catalog hive_metastore, such as thrift://host:9083.')
param hiveMetastore string = ''

@description('What its dbfs: paths mean: /mnt/<name>=<storage path>, separated by commas.')
param hiveMounts string = ''

@description('Event Grid refuses a subscription to a function that does not exist yet.')
param codeDeployed bool = false

resource group 'Microsoft.Resources/resourceGroups@2024-03-01' = {
  name: 'rg-${environmentName}'
  location: location
  tags: { 'azd-env-name': environmentName }
}

var suffix = uniqueString(subscription().id, environmentName, location)

module identities 'modules/identities.bicep' = {
  scope: group
  name: 'identities'
  params: { suffix: suffix, location: location, lakes: lakes }
}

var service = identities.outputs.service

module monitoring 'modules/monitoring.bicep' = {
  scope: group
  name: 'monitoring'
  params: { suffix: suffix, location: location, principalId: service.principalId, alertEmail: alertEmail }
}

module cosmos 'modules/cosmos.bicep' = {
  scope: group
  name: 'cosmos'
  params: {
    suffix: suffix
    location: location
    privateNetwork: privateNetwork
    principalId: service.principalId
    maxThroughput: cosmosMaxThroughput
  }
}

module host 'modules/host-storage.bicep' = {
  scope: group
  name: 'host-storage'
  params: { suffix: suffix, location: location, privateNetwork: privateNetwork, principalId: service.principalId }
}

module eventStorage 'modules/event-storage.bicep' = {
  scope: group
  name: 'event-storage'
  params: { suffix: suffix, location: location, privateNetwork: privateNetwork, principalId: service.principalId }
}

module managed 'modules/managed-storage.bicep' = {
  scope: group
  name: 'managed-storage'
  params: { suffix: suffix, location: location, privateNetwork: privateNetwork }
}

module vault 'modules/key-vault.bicep' = {
  scope: group
  name: 'key-vault'
  params: { suffix: suffix, location: location, privateNetwork: privateNetwork, principalId: service.principalId }
}

module changes 'modules/changes-topic.bicep' = {
  scope: group
  name: 'changes-topic'
  params: { suffix: suffix, location: location, privateNetwork: privateNetwork, principalId: service.principalId }
}

module network 'modules/network.bicep' = if (privateNetwork) {
  scope: group
  name: 'network'
  params: { suffix: suffix, location: location, addressSpace: addressSpace }
}

// Managed storage is attached like any other lake, and comes first.
var allLakes = concat([{ id: managed.outputs.id, containers: [managed.outputs.container] }], lakes)
var lakeIds = map(allLakes, each => each.id)

module app 'modules/function-app.bicep' = {
  scope: group
  name: 'function-app'
  params: {
    suffix: suffix
    location: location
    service: service
    storageIdentityIds: map(identities.outputs.storage, identity => identity.id)
    hostStorageName: host.outputs.name
    eventStorageName: eventStorage.outputs.name
    insightsName: monitoring.outputs.insightsName
    subnetId: privateNetwork ? network.outputs.appSubnetId : ''
    maximumInstances: maximumInstances
    alwaysReadyInstances: alwaysReadyInstances
    settings: {
      LAKEWARDEN_TENANT_ID: tenant().tenantId
      LAKEWARDEN_CLIENT_ID: clientId
      LAKEWARDEN_ADMINS: admins
      LAKEWARDEN_REGION: location
      LAKEWARDEN_STORE: 'cosmos'
      LAKEWARDEN_COSMOS_ENDPOINT: cosmos.outputs.endpoint
      LAKEWARDEN_COSMOS_DATABASE: cosmos.outputs.database
      LAKEWARDEN_METASTORE_ROOT: managed.outputs.root
      LAKEWARDEN_METASTORE_IDENTITY: identities.outputs.storage[0].id
      LAKEWARDEN_STORAGE_ACCOUNTS: join(lakeIds, ',')
      LAKEWARDEN_KEY_VAULT_URL: vault.outputs.url
      LAKEWARDEN_EVENTS_ENDPOINT: changes.outputs.endpoint
      LAKEWARDEN_TRACE_PERCENT: string(tracePercent)
      LAKEWARDEN_HIVE_METASTORE: hiveMetastore
      LAKEWARDEN_HIVE_MOUNTS: hiveMounts
    }
  }
}

module attached 'modules/attach-lake.bicep' = [
  for index in range(0, length(lakes) + 1): {
    scope: group
    name: 'lake-${index}'
    params: {
      suffix: suffix
      location: location
      account: allLakes[index]
      principalId: identities.outputs.storage[index].principalId
      workspaceId: monitoring.outputs.workspaceId
      actionGroupId: monitoring.outputs.actionGroupId
      eventStorageName: eventStorage.outputs.name
      functionAppId: app.outputs.id
      throughQueue: privateNetwork
      subscribe: codeDeployed
    }
  }
]

module endpoints 'modules/private-endpoints.bicep' = if (privateNetwork) {
  scope: group
  name: 'private-endpoints'
  params: {
    location: location
    networkId: privateNetwork ? network.outputs.id : ''
    subnetId: privateNetwork ? network.outputs.endpointSubnetId : ''
    targets: concat(
      [
        { id: app.outputs.id, group: 'sites' }
        { id: cosmos.outputs.id, group: 'Sql' }
        { id: vault.outputs.id, group: 'vault' }
        { id: changes.outputs.id, group: 'topic' }
        { id: eventStorage.outputs.id, group: 'queue' }
      ],
      map(['blob', 'queue', 'table'], kind => { id: host.outputs.id, group: kind }),
      map(lakeIds, id => { id: id, group: 'blob' }),
      map(lakeIds, id => { id: id, group: 'dfs' })
    )
  }
}

module alerts 'modules/alerts.bicep' = {
  scope: group
  name: 'alerts'
  params: {
    location: location
    insightsName: monitoring.outputs.insightsName
    actionGroupId: monitoring.outputs.actionGroupId
    cosmosId: cosmos.outputs.id
  }
}

output AZURE_RESOURCE_GROUP string = group.name
output AZURE_TENANT_ID string = tenant().tenantId
output LAKEWARDEN_URL string = app.outputs.url
output LAKEWARDEN_CLIENT_ID string = clientId
output LAKEWARDEN_ADMINS string = admins
output LAKEWARDEN_SERVICE_PRINCIPAL_ID string = service.principalId
output LAKEWARDEN_COSMOS_ENDPOINT string = cosmos.outputs.endpoint
output LAKEWARDEN_CHANGES_TOPIC_ID string = changes.outputs.id

@description('For each attached lake, the identity to name in its storage credential, and a warning if one applies.')
output LAKEWARDEN_ATTACHED_LAKES array = [
  for (each, index) in lakes: {
    account: each.id
    identity: identities.outputs.storage[index + 1].id
    warning: attached[index + 1].outputs.warning
  }
]
