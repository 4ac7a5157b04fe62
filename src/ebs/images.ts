const sidecars = 'public.ecr.aws/csi-components';

/** By container. The arguments and roles that are rendered suit these versions. */
export const defaultImages = {
  'ebs-plugin': 'public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.64.0',
  'csi-provisioner': `${sidecars}/csi-provisioner:v6.3.0-eksbuild.4`,
  'csi-attacher': `${sidecars}/csi-attacher:v4.12.0-eksbuild.5`,
  'csi-snapshotter': `${sidecars}/csi-snapshotter:v8.6.0-eksbuild.5`,
  'csi-resizer': `${sidecars}/csi-resizer:v2.2.1-eksbuild.3`,
  'node-driver-registrar': `${sidecars}/csi-node-driver-registrar:v2.17.0-eksbuild.5`,
  'liveness-probe': `${sidecars}/livenessprobe:v2.19.0-eksbuild.5`,
} as const;

/** The released rule for the keys of `spec.images` stays, so this image has a field of its own. */
export const MODIFIER_IMAGE =
  'public.ecr.aws/ebs-csi-driver/volume-modifier-for-k8s:v0.9.5-eksbuild.5';

export const CONTROLLER_SIDECARS = [
  'csi-provisioner',
  'csi-attacher',
  'csi-snapshotter',
  'csi-resizer',
  'volumemodifier',
  'liveness-probe',
] as const;
export const NODE_SIDECARS = ['node-driver-registrar', 'liveness-probe'] as const;

export type ContainerName = keyof typeof defaultImages | 'volumemodifier';

interface ImageChoices {
  readonly images?: Readonly<Record<string, string>> | undefined;
  readonly controller?:
    | { readonly volumeModificationFeature?: { readonly image?: string | undefined } | undefined }
    | undefined;
}

export function imageOf(name: ContainerName, { images, controller }: ImageChoices): string {
  return name === 'volumemodifier'
    ? (controller?.volumeModificationFeature?.image ?? MODIFIER_IMAGE)
    : (images?.[name] ?? defaultImages[name]);
}
