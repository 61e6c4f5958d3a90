// wrangler.toml puts this in the place of @peculiar/x509, a tenth of the bundle. The passkey library needs that only to
// follow a certificate chain, and goppi refuses a passkey that comes with one.

class Absent {
  constructor() {
    throw new Error("Certificate chains are not supported.");
  }
}

export {
  Absent as AuthorityKeyIdentifierExtension,
  Absent as CRLDistributionPointsExtension,
  Absent as SubjectKeyIdentifierExtension,
  Absent as X509Certificate,
  Absent as X509ChainBuilder,
  Absent as X509Crl,
};
