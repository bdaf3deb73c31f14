import { eventStorage, packageContainer } from '../shared.bicep'

param suffix string
param location string
param service { id: string, clientId: string, principalId: string }
param storageIdentityIds string[]
param hostStorageName string
param eventStorageName string
param insightsName string
param maximumInstances int
param alwaysReadyInstances int
param settings object

@description('Empty for an app on the public network.')
param subnetId string

var privateNetwork = !empty(subnetId)

resource host 'Microsoft.Storage/storageAccounts@2023-05-01' existing = {
  name: hostStorageName
}

resource insights 'Microsoft.Insights/components@2020-02-02' existing = {
  name: insightsName
}

resource plan 'Microsoft.Web/serverfarms@2023-12-01' = {
  name: 'plan-${suffix}'
  location: location
  kind: 'functionapp'
  sku: { name: 'FC1', tier: 'FlexConsumption' }
  properties: { reserved: true }
}

var name = 'lakewarden-${suffix}'
var url = 'https://${name}.azurewebsites.net'

var queueService = 'https://${eventStorageName}.queue.${environment().suffixes.storage}'

var queueSettings = {
  LAKEWARDEN_EVENT_QUEUE_URL: '${queueService}/${eventStorage.queue}'
  EventStorage__queueServiceUri: queueService
  EventStorage__credential: 'managedidentity'
  EventStorage__clientId: service.clientId
}

var appSettings = {
  ...settings
  LAKEWARDEN_PUBLIC_URL: url
  LAKEWARDEN_FUNCTION_APP_ID: resourceId('Microsoft.Web/sites', name)
  LAKEWARDEN_SERVICE_IDENTITY: service.id
  LAKEWARDEN_SERVICE_IDENTITY_CLIENT_ID: service.clientId
  LAKEWARDEN_STORAGE_IDENTITIES: join(storageIdentityIds, ',')
  ...(privateNetwork ? queueSettings : {})
  AzureWebJobsStorage__accountName: host.name
  AzureWebJobsStorage__credential: 'managedidentity'
  AzureWebJobsStorage__clientId: service.clientId
  APPLICATIONINSIGHTS_CONNECTION_STRING: insights.properties.ConnectionString
  APPLICATIONINSIGHTS_AUTHENTICATION_STRING: 'ClientId=${service.clientId};Authorization=AAD'
  // Keeps the trace exporter from reporting its own usage to Microsoft.
  APPLICATION_INSIGHTS_NO_STATSBEAT: 'true'
}

resource site 'Microsoft.Web/sites@2023-12-01' = {
  name: name
  location: location
  kind: 'functionapp,linux'
  tags: { 'azd-service-name': 'api' }
  identity: {
    type: 'UserAssigned'
    userAssignedIdentities: toObject(concat([service.id], storageIdentityIds), id => id, id => {})
  }
  properties: {
    serverFarmId: plan.id
    httpsOnly: true
    publicNetworkAccess: privateNetwork ? 'Disabled' : 'Enabled'
    virtualNetworkSubnetId: privateNetwork ? subnetId : null
    siteConfig: {
      minTlsVersion: '1.2'
      appSettings: map(items(appSettings), setting => { name: setting.key, value: setting.value })
    }
    functionAppConfig: {
      runtime: { name: 'node', version: '24' }
      deployment: {
        storage: {
          type: 'blobContainer'
          value: '${host.properties.primaryEndpoints.blob}${packageContainer}'
          authentication: { type: 'UserAssignedIdentity', userAssignedIdentityResourceId: service.id }
        }
      }
      scaleAndConcurrency: {
        instanceMemoryMB: 2048
        maximumInstanceCount: maximumInstances
        alwaysReady: alwaysReadyInstances > 0 ? [{ name: 'http', instanceCount: alwaysReadyInstances }] : []
        // Requests on one instance share their store reads and audit writes. The default of 16 would spread them out.
        triggers: { http: { perInstanceConcurrency: 200 } }
      }
    }
  }
}

// Whoever can deploy code can use every identity, so deploying takes an Entra sign-in and no password.
resource passwords 'Microsoft.Web/sites/basicPublishingCredentialsPolicies@2023-12-01' = {
  parent: site
  name: 'scm'
  properties: { allow: false }
}

output id string = site.id
output url string = url
