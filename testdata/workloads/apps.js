// The source of the workloads vpc, rest and defaults. With aws-cdk-lib 2.278 installed, `node apps.js` writes them again.
//
// The benchmark runs no function. So the code of the CDK's own handlers is replaced by a placeholder, in the assets and
// in the templates, and only the resources that the CDK declares remain. Its reports and metadata are left out too.
const fs = require('node:fs');
const path = require('node:path');
const cdk = require('aws-cdk-lib');
const { aws_apigateway: apigateway, aws_ec2: ec2, aws_lambda: lambda, aws_logs: logs, aws_s3: s3, aws_s3_notifications: notify } = cdk;

const placeholder = 'exports.handler = async () => ({});\n';

function handler(stack, id, props) {
  return new lambda.Function(stack, id, {
    runtime: lambda.Runtime.NODEJS_22_X, handler: 'index.handler', code: lambda.Code.fromInline(placeholder), ...props,
  });
}

const apps = {
  Vpc(stack) {
    const vpc = new ec2.Vpc(stack, 'Network', { natGateways: 1, restrictDefaultSecurityGroup: false });
    handler(stack, 'Worker', { vpc });
  },

  Rest(stack) {
    const api = new apigateway.RestApi(stack, 'Api', { cloudWatchRole: false });
    for (let i = 0; i < 5; i++) {
      const integration = new apigateway.LambdaIntegration(handler(stack, `Handler${i}`));
      const list = api.root.addResource(`items${i}`);
      for (const resource of [list, list.addResource('{id}')]) {
        for (const method of ['GET', 'POST', 'PUT', 'DELETE']) resource.addMethod(method, integration);
      }
    }
  },

  Defaults(stack) {
    new ec2.Vpc(stack, 'Network');
    for (const name of ['Uploads', 'Reports']) {
      const bucket = new s3.Bucket(stack, name, { autoDeleteObjects: true, removalPolicy: cdk.RemovalPolicy.DESTROY });
      const reader = handler(stack, `${name}Reader`, { logRetention: logs.RetentionDays.ONE_WEEK });
      bucket.grantRead(reader);
      bucket.addEventNotification(s3.EventType.OBJECT_CREATED, new notify.LambdaDestination(reader));
    }
  },
};

// `cdk init` turns this on. It adds a custom resource to each VPC.
const context = { '@aws-cdk/aws-ec2:restrictDefaultSecurityGroup': true };

for (const [name, declare] of Object.entries(apps)) {
  const outdir = path.join(__dirname, name.toLowerCase());
  fs.rmSync(outdir, { recursive: true, force: true });
  const app = new cdk.App({ outdir, context, treeMetadata: false, stackTraces: false, analyticsReporting: false });
  const stack = new cdk.Stack(app, name);
  declare(stack);
  cdk.Aspects.of(stack).add({
    visit(node) {
      if (node.cfnResourceType === 'AWS::Lambda::Function' && node.node.path.includes('BucketNotificationsHandler')) {
        node.addPropertyOverride('Code.ZipFile', 'def handler(event, context):\n    return {}\n');
      }
    },
  });
  app.synth();

  const manifestFile = path.join(outdir, 'manifest.json');
  const manifest = JSON.parse(fs.readFileSync(manifestFile));
  delete manifest.artifacts['aws-cdk-lib/feature-flag-report'];
  delete manifest.artifacts[name].additionalMetadataFile;
  fs.writeFileSync(manifestFile, JSON.stringify(manifest, null, 1));
  for (const entry of fs.readdirSync(outdir)) {
    const file = path.join(outdir, entry);
    if (entry.endsWith('.metadata.json') || entry === 'validation-report.json') fs.rmSync(file);
    if (entry.startsWith('asset.')) {
      fs.rmSync(file, { recursive: true });
      fs.mkdirSync(file);
      fs.writeFileSync(path.join(file, 'index.js'), placeholder);
    }
  }
}
