package upstreams

import (
	"context"
	"strings"

	"bergwarden/internal/catalog"
	"bergwarden/internal/config"
	"bergwarden/internal/fault"
	"bergwarden/internal/metadata"
	"bergwarden/internal/rest"
)

func init() {
	define("glue", config.Kind{Folding: catalog.CaseInsensitive, AWSService: "glue"}, glue)
}

// glue is the AWS Glue Data Catalog. A warehouse with a slash is a catalog that
// Glue mounts, of Redshift or S3 Tables, and these place their tables themselves.
func glue(link *config.Link) service {
	s := service{
		serves: writingAnd(rest.UpdateProperties), flat: true, largestPage: 100, metadataOnly: "none",
		needsLocation: true, staging: onPaper, inspect: inspectGlue,
	}
	if !strings.Contains(link.Warehouse, "/") {
		return s
	}
	s.prefix = "catalogs/" + escapedGlueCatalog(link.Warehouse)
	s.needsLocation, s.staging = false, asDraft
	if !strings.Contains(link.Warehouse, "s3tablescatalog/") {
		s.serves, s.onlyPurges = append(s.serves, rest.RenameTable), true
	}
	return s
}

// inspectGlue asks for credentials, which Lake Formation refuses where it grants only some columns or rows.
func inspectGlue(ctx context.Context, l *Link, table catalog.Object, _ *metadata.Reply) (protection, error) {
	_, err := l.loadVending(ctx, table, l.login)
	if fault.Is(err, fault.Forbidden) && strings.Contains(err.Error(), "Lake Formation") {
		return protection{restricted: "Lake Formation grants the link only some of its columns or rows"}, nil
	}
	return protection{}, err
}
