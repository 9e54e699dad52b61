AWSTemplateFormatVersion: "2010-09-09"
Description: Lets stackrun in another account deploy to this one, as `stackrun bootstrap --trust` does

Parameters:
  TrustedAccount:
    Type: String
    Description: The id of the account that deploys. In that account itself, this template creates nothing
    AllowedPattern: "[0-9]{12}"
    ConstraintDescription: must be 12 digits
  DeployPolicyArns:
    Type: CommaDelimitedList
    Description: The managed policies that say what it may do here
    AllowedPattern: "arn:aws[a-z-]*:iam::([0-9]{12}|aws):policy/[A-Za-z0-9+=.@_/-]+"
    ConstraintDescription: must be the ARNs of managed policies
  TrustedPrincipals:
    Type: CommaDelimitedList
    Default: ""
    Description: Patterns for the ARNs of its only roles and users that may deploy. Empty means all that it allows to
    AllowedPattern: "(arn:aws[a-z-]*:iam::[0-9]{12}:([*]|(role|user)/[A-Za-z0-9+=.@_/*?-]+))?"
    ConstraintDescription: must be empty, or patterns such as arn:aws:iam::111122223333:role/deployer-*
  StateRegion:
    Type: String
    Description: The region whose stack holds the state and the roles, which serve all regions. In any other, this template creates nothing
    AllowedPattern: "[a-z]+(-[a-z]+)+-[0-9]+"
    ConstraintDescription: must be a region's name
  StateBucketName:
    Type: String
    Default: ""
    Description: The state bucket. Empty means stackrun-state-<account>
    AllowedPattern: "([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])?"
    ConstraintDescription: must be empty or a bucket's name
  ExistingState:
    Type: String
    Default: none
    Description: What exists already. cdkd makes a bucket, which must be in StateRegion; stackrun bootstrap makes a bucket and its lock table
    AllowedValues: [none, bucket, bucket-and-table]

Conditions:
  # Roles and bucket names are global, and a stack set may cover several regions and the trusted account too.
  Prepare: !And
    - !Equals [!Ref AWS::Region, !Ref StateRegion]
    - !Not [!Equals [!Ref AWS::AccountId, !Ref TrustedAccount]]
  CreateBucket: !And [!Condition Prepare, !Equals [!Ref ExistingState, none]]
  CreateTable: !And [!Condition Prepare, !Not [!Equals [!Ref ExistingState, bucket-and-table]]]
  DefaultBucketName: !Equals [!Ref StateBucketName, ""]
  LimitPrincipals: !Not [!Equals [!Join ["", !Ref TrustedPrincipals], ""]]

Resources:
  # Storage, which outlives the stack. The deploy role creates a region's asset bucket and image repository when it first needs them.

  Bucket:
    Type: AWS::SSM::Parameter # gives the state bucket one name below, whether or not this stack creates it
    Condition: Prepare
    Properties:
      Type: String
      Description: !Sub The state bucket for stackrun in account ${TrustedAccount}
      Value: !If [CreateBucket, !Ref StateBucket, !If [DefaultBucketName, !Sub "stackrun-state-${AWS::AccountId}", !Ref StateBucketName]]

  StateBucket:
    Type: AWS::S3::Bucket
    Condition: CreateBucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketName: !If [DefaultBucketName, !Sub "stackrun-state-${AWS::AccountId}", !Ref StateBucketName]
      VersioningConfiguration: {Status: Enabled}
      OwnershipControls:
        Rules: [{ObjectOwnership: BucketOwnerEnforced}]
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      LifecycleConfiguration:
        # Nothing under stackrun/stacks/ may expire: an open journal is the only record of a killed run.
        Rules:
          - Id: runs
            Status: Enabled
            Prefix: stackrun/runs/
            ExpirationInDays: 90
            NoncurrentVersionExpiration: {NoncurrentDays: 7}
          - Id: scratch
            Status: Enabled
            Prefix: stackrun/scratch/
            ExpirationInDays: 7
            NoncurrentVersionExpiration: {NoncurrentDays: 1}

  StateBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Condition: CreateBucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref StateBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: TLSOnly
            Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt StateBucket.Arn, !Sub "${StateBucket.Arn}/*"]
            Condition:
              Bool: {aws:SecureTransport: "false"}

  LockTable:
    Type: AWS::DynamoDB::Table
    Condition: CreateTable
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !If [DefaultBucketName, !Sub "stackrun-state-${AWS::AccountId}-locks", !Sub "${StateBucketName}-locks"]
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{AttributeName: pk, AttributeType: S}]
      KeySchema: [{AttributeName: pk, KeyType: HASH}]
      TimeToLiveSpecification: {AttributeName: ttl, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}

  # The roles. engine/internal/trust has the same documents, with the reasons.

  StateRole:
    Type: AWS::IAM::Role
    Condition: Prepare
    Properties:
      RoleName: !Sub stackrun-state-${TrustedAccount}
      Description: !Sub Lets stackrun in account ${TrustedAccount} keep state and locks here
      Tags:
        - {Key: "stackrun:made-by", Value: cloudformation}
        - {Key: "stackrun:state-bucket", Value: !GetAtt Bucket.Value}
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${TrustedAccount}:root"}
            Condition: !If [LimitPrincipals, {ArnLike: {aws:PrincipalArn: !Ref TrustedPrincipals}}, !Ref AWS::NoValue]
      Policies:
        - PolicyName: stackrun
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [s3:GetBucketLocation, s3:ListBucket, s3:ListBucketVersions]
                Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}
              - Effect: Allow
                Action: [s3:GetObject, s3:GetObjectVersion, s3:PutObject, s3:DeleteObject, s3:DeleteObjectVersion]
                Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/*
              - Effect: Deny
                Action: [s3:PutObject, s3:DeleteObject, s3:DeleteObjectVersion]
                Resource:
                  - !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/policy/*
                  - !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/runs/*
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Scan]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:*:${AWS::AccountId}:table/${Bucket.Value}-locks
              - Effect: Allow
                Action: dynamodb:UpdateItem
                Resource: !Sub arn:${AWS::Partition}:dynamodb:*:${AWS::AccountId}:table/${Bucket.Value}-locks
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["stack#*", "export#*", "thing#*"]}
              - Effect: Allow
                Action: [kms:Decrypt, kms:GenerateDataKey]
                Resource: !Sub arn:${AWS::Partition}:kms:*:${AWS::AccountId}:key/*
                Condition:
                  StringLike:
                    kms:ViaService: s3.*.amazonaws.com
                    kms:EncryptionContext:aws:s3:arn:
                      - !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}
                      - !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/*
              - Effect: Allow
                Action: iam:GetRole
                Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/stackrun-state-${TrustedAccount}

  DeployRole:
    Type: AWS::IAM::Role
    Condition: Prepare
    Properties:
      RoleName: !Sub stackrun-deploy-${TrustedAccount}
      Description: !Sub Makes the resource calls of stackrun in account ${TrustedAccount}
      Tags:
        - {Key: "stackrun:made-by", Value: cloudformation}
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${TrustedAccount}:root"}
            Condition: !If [LimitPrincipals, {ArnLike: {aws:PrincipalArn: !Ref TrustedPrincipals}}, !Ref AWS::NoValue]
      ManagedPolicyArns: !Ref DeployPolicyArns
      Policies:
        - PolicyName: stackrun
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [s3:CreateBucket, s3:GetBucketPolicy, s3:PutBucketPolicy, s3:ListBucket, s3:GetObject, s3:PutObject, s3:DeleteObject]
                Resource: !Sub arn:${AWS::Partition}:s3:::stackrun-assets-${AWS::AccountId}-*
              - Effect: Allow
                Action:
                  - ecr:CreateRepository
                  - ecr:TagResource
                  - ecr:GetRepositoryPolicy
                  - ecr:SetRepositoryPolicy
                  - ecr:DescribeImages
                  - ecr:BatchCheckLayerAvailability
                  - ecr:InitiateLayerUpload
                  - ecr:UploadLayerPart
                  - ecr:CompleteLayerUpload
                  - ecr:PutImage
                  - ecr:BatchGetImage
                  - ecr:GetDownloadUrlForLayer
                  - ecr:ListTagsForResource
                  - ecr:BatchDeleteImage
                Resource: !Sub arn:${AWS::Partition}:ecr:*:${AWS::AccountId}:repository/stackrun-assets-${AWS::AccountId}-*
              - Effect: Allow
                Action: [iam:ListAccountAliases, ecr:GetAuthorizationToken, s3:ListAllMyBuckets, dynamodb:ListTables]
                Resource: "*"
              - Effect: Deny
                Action: "*"
                Resource:
                  - !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}
                  - !Sub arn:${AWS::Partition}:dynamodb:*:${AWS::AccountId}:table/${Bucket.Value}-locks
                  - !Sub arn:${AWS::Partition}:iam::*:role/stackrun-state-????????????
                  - !Sub arn:${AWS::Partition}:iam::*:role/stackrun-deploy-????????????
              - Effect: Deny
                NotAction: s3:GetObject
                Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/*
              - Effect: Deny
                Action: s3:GetObject
                Resource:
                  - !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/*.json
                  - !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/*.jsonl
                  - !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/runs/*
                  - !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/stacks/*
                  - !Sub arn:${AWS::Partition}:s3:::${Bucket.Value}/stackrun/policy/*

Outputs:
  StateBucket:
    Condition: Prepare
    Description: Holds the state of this account's stacks
    Value: !GetAtt Bucket.Value
  StateRoleArn:
    Condition: Prepare
    Description: The role that reaches the state bucket and the lock table
    Value: !GetAtt StateRole.Arn
  DeployRoleArn:
    Condition: Prepare
    Description: The role that makes every resource call
    Value: !GetAtt DeployRole.Arn
